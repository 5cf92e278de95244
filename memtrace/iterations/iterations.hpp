#pragma once

// The latencies of a process's iterations, and the causes of the slowest.

#include "memtrace/analyze/call_sites.hpp"
#include "memtrace/iterations/causes.hpp"

namespace tactus::memtrace {

struct SlowIteration : Explanation {
  Iteration iteration;
  CallSite site;
};

/// Another phase of the program, or a loop of another thread or process.
struct OtherLoop {
  std::uint64_t count = 0;
  std::uint64_t start_time = 0;
  /// Empty if it was inferred.
  std::string range;
  std::uint32_t process_id = 0;
  /// 0 if it is not one thread's.
  std::uint32_t thread_id = 0;
  std::uint64_t longest_ns = 0;
  std::uint64_t misses = 0;
  /// It stands for the few iterations of other loops whose times `--keep` has kept.
  bool is_dropped = false;
};

struct Iterations {
  /// The name of the range that marks them. Empty if they were inferred.
  std::string range;
  /// In the whole run.
  std::uint64_t count = 0;
  /// Those that are in the trace and past the warm-up, in order of time.
  std::vector<Iteration> all;
  /// The place in `all` from which none is missing. Before it lie the slowest of a cut.
  std::size_t first_unbroken = 0;
  /// Of those that a cut has dropped.
  std::uint64_t longest_dropped_ns = 0;
  /// The median time from one start to the next.
  std::uint64_t period_ns = 0;
  /// How long one had lasted that never ended.
  std::optional<std::uint64_t> unfinished_ns;
  std::vector<OtherLoop> others;
  /// Whether a typical one waits for the device.
  bool waits = true;
  /// The median of each part.
  TimeParts typical{};
  /// The slowest first.
  std::vector<SlowIteration> slowest;

  std::span<const Iteration> unbroken() const {
    return std::span(all).subspan(first_unbroken);
  }

  /// By nearest rank among the unbroken ones. `share` is from 0 to 1.
  std::uint64_t latency_ns(double share) const;
  /// Among `all`.
  std::uint64_t misses(std::uint64_t deadline_ns) const;
};

/// Those that a cut has kept, and then those that were found after it.
std::vector<Iteration> iterations_in_trace(const trace::Process& process, const Calls& calls,
                                           std::vector<Iteration> found);

/// It leaves out the first `warm_up`, and throws if that is all of them.
Iterations study_iterations(const trace::Process& process, const Calls& calls, Loop loop,
                            const Symbolizer& symbols, std::uint64_t warm_up,
                            std::size_t slowest_count);

}  // namespace tactus::memtrace
