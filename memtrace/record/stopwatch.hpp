#pragma once

#include <cstdint>

#include "core/base/arithmetic.hpp"
#include "core/base/clock.hpp"

namespace tactus::memtrace {

/// When a call ended, and how long it took. Both are 0 if it was not timed.
struct Lap {
  std::uint64_t end_time = 0;
  std::uint64_t call_ns = 0;
};

/// Reading the clock is much of what tracing costs. So its readings also serve as events' times,
/// and after a thread's first calls it times a random few, each of which stands for several.
class Stopwatch {
 public:
  /// One that is not wanted never reads the clock.
  explicit Stopwatch(bool is_wanted = true) noexcept
      : weight_(is_wanted ? draw_weight() : 0),
        start_time_(weight_ != 0 ? monotonic_now().count() : 0) {}

  std::uint64_t start_time() const noexcept {
    return start_time_;
  }

  Lap stop() const noexcept {
    const std::uint64_t end_time = start_time_ == 0 ? 0 : monotonic_now().count();
    return {end_time, (end_time - start_time_) * weight_};
  }

 private:
  static std::uint64_t draw_weight() noexcept {
    constexpr std::uint64_t calls_all_timed = 20000;
    constexpr std::uint64_t one_in = 16;
    thread_local std::uint64_t calls = 0;
    if (++calls <= calls_all_timed) {
      return 1;
    }
    // Multiples of the golden ratio fall evenly on every step of a loop, whatever its length.
    return calls * golden_multiplier < UINT64_MAX / one_in ? one_in : 0;
  }

  std::uint64_t weight_;
  std::uint64_t start_time_;
};

}  // namespace tactus::memtrace
