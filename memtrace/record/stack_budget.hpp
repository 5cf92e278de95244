#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace tactus::memtrace {

/// Decides which of a thread's operations get a call stack. One costs up to a few microseconds, so
/// a busy thread cannot have one for each. A paced loop can, and a slow call always has one.
class StackBudget {
 public:
  /// `time` is when the call returned. A notable call is one that a finding may be about.
  bool allows(std::uint64_t time, bool is_notable) {
    constexpr std::uint64_t very_slow_ns = 500'000;
    constexpr std::uint64_t slow_ns = 20'000;
    constexpr std::uint64_t usual_interval_ns = 1'000'000;
    constexpr std::uint64_t notable_interval_ns = 100'000;
    // With the host's time before it, since a stall is known by the call that ends it.
    const std::uint64_t elapsed_ns = time - std::exchange(last_time_, time);
    return elapsed_ns >= very_slow_ns || take(usual_due_, usual_interval_ns, time) ||
           ((is_notable || elapsed_ns >= slow_ns) && take(notable_due_, notable_interval_ns, time));
  }

 private:
  /// A token bucket, kept as the time at which it would be full again.
  static bool take(std::uint64_t& due, std::uint64_t interval_ns, std::uint64_t time) {
    constexpr std::uint64_t burst = 64;
    if (due >= time + burst * interval_ns) {
      return false;
    }
    due = std::max(due, time) + interval_ns;
    return true;
  }

  std::uint64_t last_time_ = 0;
  std::uint64_t usual_due_ = 0;
  std::uint64_t notable_due_ = 0;
};

}  // namespace tactus::memtrace
