#pragma once

// What `plan` and `optimize` share.

#include "optimizer/plan/planner.hpp"

namespace tactus::cli {

struct PlanningOptions {
  std::string time_limit;
  std::optional<std::uint64_t> effort;
  std::uint64_t seed = 0;
  bool short_lifetimes = false;
  bool zero_copy = false;
};

inline constexpr const char* capacity_time_limit = "60s";

/// The time limit counts from this call. `profile` may be empty, for the cached ones.
optimizer::PlannerOptions planner_options(const PlanningOptions& options,
                                          const std::string& profile);

/// What the user should know of a plan's choices, in sentences.
std::vector<std::string> notes_on(const Plan& plan);

}  // namespace tactus::cli
