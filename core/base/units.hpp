#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/clock.hpp"

namespace tactus {

/// Reads "4096", "64MiB" or "1.5 GB".
std::uint64_t parse_size(std::string_view text);

/// Reads "250us" or "1.5 ms". Only zero may come without a unit.
Nanoseconds parse_duration(std::string_view text);

/// The same, but a plain number is seconds.
Nanoseconds parse_time_limit(const std::string& text);

/// Zero for a word that is not a unit of time in lower case.
double nanoseconds_in(std::string_view unit);

std::string format_size(std::uint64_t bytes);
/// Loses nothing: "2 MiB", but "2097153 B".
std::string format_exact_size(std::uint64_t bytes);
std::string format_duration(Nanoseconds duration);

/// "1 buffer", "2 buffers".
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace tactus
