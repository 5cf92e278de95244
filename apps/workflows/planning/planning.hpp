#pragma once

// What `plan` and `optimize` share.

#include "apps/workflows/progress.hpp"
#include "optimizer/plan/planner.hpp"

namespace tactus::workflows {

struct PlanningOptions {
  std::string time_limit;
  std::optional<std::uint64_t> effort;
  std::uint64_t seed = 0;
  bool short_lifetimes = false;
  bool zero_copy = false;
  /// Such as "10%".
  std::string headroom;
};

inline constexpr const char* capacity_time_limit = "60s";

/// The time limit counts from this call. `profile` may be empty, for the cached ones.
optimizer::PlannerOptions planner_options(const PlanningOptions& options,
                                          const std::string& profile);

/// The same with a capacity to meet, which may be empty.
optimizer::PlannerOptions planner_options(PlanningOptions options, const std::string& profile,
                                          const std::string& capacity);

/// Throws for a trace in which there is nothing to plan.
optimizer::PlanInput load_for_planning(const std::string& path, const Progress& progress);

/// Throws, with advice, if the program has made no allocation of any kind.
void check_allocates(const trace::Trace& trace);

/// Whether a layout is within the capacity, and if not, what stopped the search.
enum class CapacityFit { fits, impossible, out_of_time, out_of_effort, search_exhausted };

CapacityFit capacity_fit(const optimizer::PackOptions& search, const optimizer::Packing& result);

}  // namespace tactus::workflows
