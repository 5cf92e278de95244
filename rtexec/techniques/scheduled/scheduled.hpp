#pragma once

#include "core/formats/task_graph.hpp"
#include "rtexec/techniques/choice.hpp"

namespace tactus::rtexec {

/// What a scheduled loop was planned to do, and what it did in a step that was timed.
struct ScheduleReport {
  TaskGraph graph;
  Schedule predicted;
  Schedule measured;
  /// By device.
  std::vector<std::uint64_t> memory_bytes;
  /// The same, if no two buffers shared memory.
  std::vector<std::uint64_t> unshared_bytes;
  std::uint64_t copied_bytes = 0;
};

/// Throws DeadlineError if the schedule is predicted to miss the loop's deadline.
Choice make_scheduled(const LoopDescription& loop, const Devices& devices);

}  // namespace tactus::rtexec
