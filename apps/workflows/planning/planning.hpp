#pragma once

// What `plan` and `optimize` share.

#include "apps/cli/commands.hpp"
#include "optimizer/plan/planner.hpp"

namespace tactus::cli {

/// The time limit counts from this call. `profile` may be empty, for the cached ones.
optimizer::PlannerOptions planner_options(const PlanningOptions& options,
                                          const std::string& profile);

/// What the user should know of a plan's choices, in sentences.
std::vector<std::string> notes_on(const Plan& plan);

}  // namespace tactus::cli
