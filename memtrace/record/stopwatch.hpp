#pragma once

#include <cstdint>

#include "core/base/clock.hpp"

namespace tactus::memtrace {

/// When a call ended, and how long it took. Both are 0 if it was not timed.
struct Lap {
  std::uint64_t end_time = 0;
  std::uint64_t call_ns = 0;
};

/// Reading the clock is much of what tracing costs, so its readings also serve as events' times.
class Stopwatch {
 public:
  std::uint64_t start_time() const noexcept {
    return start_time_;
  }

  Lap stop() const noexcept {
    const std::uint64_t end_time = monotonic_now().count();
    return {end_time, end_time - start_time_};
  }

 private:
  std::uint64_t start_time_ = monotonic_now().count();
};

}  // namespace tactus::memtrace
