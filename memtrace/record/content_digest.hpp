#pragma once

#include <string_view>

#include "core/interpose/events.hpp"

namespace tactus::memtrace {

/// Runs at about the speed of memory. It is never 0.
std::uint64_t fast_digest(std::string_view bytes) noexcept;

/// The digest of all of an upload's bytes, or 0 for any other command. Reading every upload would
/// double its cost, so after the first 128 MiB one gets 0 unless a sample looks like the last
/// one's.
std::uint64_t digest_if_repeated(const Command& command) noexcept;

}  // namespace tactus::memtrace
