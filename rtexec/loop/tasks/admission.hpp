#pragma once

// Response-time analysis for one device that runs one slice at a time. Pure.

#include <span>

#include "core/base/clock.hpp"
#include "tactus/tasks.hpp"

namespace tactus::rtexec {

struct TaskTiming {
  /// Zero for a background task, which only blocks.
  Nanoseconds period{0};
  /// At most the period.
  Nanoseconds deadline{0};
  /// The higher runs first.
  std::int64_t priority = 0;
  Nanoseconds step{0};
  /// The longest time for which it cannot be interrupted. Equal to `step` if it is not cut.
  Nanoseconds slice{0};
};

struct Response {
  /// Empty if work comes faster than it is done.
  std::optional<Nanoseconds> bound;
  /// The longest slice of a less urgent task that may be in its way, and that task.
  Nanoseconds blocking{0};
  std::optional<std::size_t> blocker;
  /// The share of the device that it and the tasks that can delay it need.
  double load = 0;
};

/// For a periodic task, whatever the phases of the releases.
Response analyse_response(std::span<const TaskTiming> tasks, std::size_t task, Scheduler scheduler);

}  // namespace tactus::rtexec
