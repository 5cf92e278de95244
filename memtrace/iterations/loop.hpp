#pragma once

// A process's steady loop: marked by the program's ranges, or else inferred from its calls.

#include <string>

#include "memtrace/iterations/calls.hpp"

namespace tactus::memtrace {

struct Iteration {
  /// Counted from 0 at the start of the run.
  std::uint64_t index = 0;
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  /// The place of the thread whose calls are its own. Empty if any thread's are.
  std::optional<std::uint16_t> thread;

  std::uint64_t latency_ns() const {
    return end_time - start_time;
  }
};

struct Loop {
  /// In order of time. In a trace that has been cut, they are those after the cut.
  std::vector<Iteration> iterations;
  /// The name of the range that marks them, or 0 if they were inferred.
  std::uint32_t range_text = 0;
  /// How long one had lasted that never ended.
  std::optional<std::uint64_t> unfinished_ns;
  /// Commands, or allocations where there are next to none.
  std::uint64_t steps_per_iteration = 0;
  /// Whether a typical iteration waits for the device.
  bool waits = false;
  /// Whether a typical inferred one launches a kernel.
  bool launches = false;
  /// How alike inferred iterations are, up to 1.
  double likeness = 1;

  /// The median time from one start to the next.
  std::uint64_t period_ns() const;

  /// Empty if they were inferred.
  std::string range_name(const trace::Process& process) const {
    const std::string& name = process.texts[range_text];
    return range_text != 0 && name.empty() ? "(no name)" : name;
  }
};

/// The main one first. With `range`, there is at most the one that ranges of that name mark.
std::vector<Loop> find_loops(const trace::Process& process, const Calls& calls,
                             const std::string& range = {});

}  // namespace tactus::memtrace
