#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/units.hpp"
#include "core/interpose/events.hpp"

namespace tactus::memtrace {

/// Decides which of a thread's operations get a call stack, so that those take about 0.5% of its
/// time at most. A paced loop can have one for each, and a slow call always has one.
class StackBudget {
 public:
  /// `time` is when the call returned. `is_notable()` says whether a finding may be about it.
  bool allows(std::uint64_t time, auto is_notable) {
    constexpr std::uint64_t slow_ns = 500'000;
    // With the host's time before it, since a stall is known by the call that ends it.
    const std::uint64_t elapsed_ns = time - std::exchange(last_time_, time);
    return elapsed_ns >= std::min(400 * cost_ns_, slow_ns) || take(usual_due_, 800, time) ||
           (has_token(notable_due_, time) && is_notable() && take(notable_due_, 400, time));
  }

  bool allows(std::uint64_t time) {
    return allows(time, [] { return false; });
  }

  /// A stack takes 0.1 us in a C program, and 5 us in PyTorch.
  void note_cost(std::uint64_t time_ns) {
    // A new stack has to be written out, which says little of the next.
    cost_ns_ = (7 * cost_ns_ + std::min(time_ns, 3 * cost_ns_)) / 8 + 1;
  }

 private:
  /// A token bucket, kept as the time at which it would be full again.
  static bool has_token(std::uint64_t due, std::uint64_t time) {
    constexpr std::uint64_t burst_ns = 10'000'000;
    return due < time + burst_ns;
  }

  bool take(std::uint64_t& due, std::uint64_t times_the_cost, std::uint64_t time) const {
    if (!has_token(due, time)) {
      return false;
    }
    due = std::max(due, time) + times_the_cost * cost_ns_;
    return true;
  }

  std::uint64_t cost_ns_ = 500;
  std::uint64_t last_time_ = 0;
  std::uint64_t usual_due_ = 0;
  std::uint64_t notable_due_ = 0;
};

/// Those that are rare, large or a hazard, so that their call stacks are worth more than most.
class NotableCommands {
 public:
  /// `has_pageable_end()` takes a lock, so it is asked last.
  bool include(const Command& command, auto has_pageable_end) {
    constexpr std::uint64_t large_bytes = 64 * kib;
    if (command.queue != nullptr && !has_seen_queue_.load(std::memory_order_relaxed)) {
      has_seen_queue_ = true;
    }
    // With no queue it is a wait for the whole device, or work for the legacy default stream.
    const bool is_for_all_queues =
        command.queue == nullptr && (has_seen_queue_ || command.kind == CommandKind::synchronise);
    return is_rare(command.name) || command.run.bytes >= large_bytes || is_for_all_queues ||
           (command.kind != CommandKind::launch && command.uses.size() >= 2 && has_pageable_end());
  }

 private:
  static bool is_rare(const char* name) {
    thread_local std::array<const char*, 64> recent_names{};
    const std::size_t place = (reinterpret_cast<std::uintptr_t>(name) * golden_multiplier) >> 58;
    return std::exchange(recent_names[place], name) != name;
  }

  std::atomic<bool> has_seen_queue_{false};
};

}  // namespace tactus::memtrace
