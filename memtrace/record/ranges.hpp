#pragma once

// The ranges that a program marks. The recorder is null until the program has used a device.

#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// `domain` is a name that lasts as long as the process, or null. Ranges of one thread and domain
/// nest. Both functions give the range's depth, from 0; with none open, `pop_range` gives -1.
int push_range(const char* domain, std::string_view name, Recorder* recorder) noexcept;
int pop_range(const char* domain, Recorder* recorder) noexcept;

/// Any thread may end such a range, by the id that this gives.
std::uint64_t start_range(const char* domain, std::string_view name, Recorder* recorder) noexcept;
void end_range(std::uint64_t id, Recorder* recorder) noexcept;

}  // namespace tactus::memtrace
