#pragma once

// The loops of all of a trace's processes, and the one that the report is about.

#include "memtrace/iterations/iterations.hpp"
#include "memtrace/iterations/phases.hpp"

namespace tactus::memtrace {

struct IterationOptions {
  /// The name of the range that marks them. Empty if they are to be found.
  std::string range;
  /// How many of the first are left out.
  std::uint64_t warm_up = 0;
  std::optional<std::uint64_t> deadline_ns;
  std::size_t slowest_count = 10;
};

struct LoopStudy {
  /// One for each process.
  std::vector<std::optional<SteadyLoop>> phases;
  /// Of the process with most commands, among those that have a loop.
  std::optional<SteadyLoop> main_phase;
  /// Of that loop. A trace before version 7 has none.
  std::optional<Iterations> iterations;
};

/// Throws if the trace cannot give the range that is asked for.
LoopStudy study_loops(const trace::Trace& trace, const std::vector<Calls>& calls,
                      const Symbolizer& symbols, const IterationOptions& options);

}  // namespace tactus::memtrace
