#pragma once

// Before and after: the verdict of `tactus optimize`. Pure.

#include <algorithm>
#include <optional>

#include "apps/workflows/process/child.hpp"

namespace tactus::workflows {

/// One way of running the program, bare or pooled.
struct RunSeries {
  /// Runs without tracing, which give the times.
  std::vector<ChildResult> timed_runs;
  /// For each run, traced ones included: its exit status, and a digest of each of its outputs.
  std::vector<std::vector<std::uint64_t>> outputs;
  std::uint64_t driver_allocations = 0;
  std::optional<std::uint64_t> peak_real_bytes;
  /// Only where a card was measured. On any other device the resident peak is the total.
  std::optional<std::uint64_t> peak_total_bytes;

  /// Of the timed runs, in ascending order.
  template <typename Value>
  std::vector<Value> sorted(Value ChildResult::*field) const {
    std::vector<Value> values;
    values.reserve(timed_runs.size());
    for (const ChildResult& run : timed_runs) {
      values.push_back(run.*field);
    }
    std::ranges::sort(values);
    return values;
  }

  template <typename Value>
  Value median(Value ChildResult::*field) const {
    return sorted(field)[timed_runs.size() / 2];
  }

  /// The signal that ended a timed run, or 0.
  int fatal_signal() const;
};

struct Comparison {
  RunSeries before;
  RunSeries after;

  /// False if the pool changes any output that is steady without it. Otherwise empty if some
  /// output varies by itself, so that nothing can be concluded of it.
  std::optional<bool> same_output() const;
  /// What the pool improves by more than noise, in phrases. Empty when there is nothing to gain.
  std::vector<std::string> gains() const;
  /// The same for what it makes worse.
  std::vector<std::string> costs() const;
};

}  // namespace tactus::workflows
