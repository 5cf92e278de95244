#pragma once

// Which measured times of a launch's slices are the kernel's own. Pure.

#include <cstdint>
#include <span>

namespace tactus::choice {

/// In nanoseconds, by the driver's clock.
struct SliceTime {
  std::uint64_t queued = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  /// Equal for the slices that one driver ran.
  const void* driver = nullptr;
  /// The first of its form on its device, for which the driver may compile.
  bool is_cold = false;

  double seconds() const {
    return static_cast<double>(end - start) * 1e-9;
  }
};

/// Whether the slice is cold, or ran while its driver prepared a cold one. PoCL compiles between
/// a slice's queuing and its start, and slices on its other devices do not end until it is done.
bool may_include_compiling(const SliceTime& slice, std::span<const SliceTime> launch);

}  // namespace tactus::choice
