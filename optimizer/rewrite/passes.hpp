#pragma once

// The transformations, in the order in which they run. They only mark the model.

#include "optimizer/rewrite/model.hpp"

namespace tactus::rewriting {

void hoist_buffers(Step& step, const Request& request);
/// Follows flags through branches and loops, and removes the copies and waits that change nothing.
void remove_redundant(Step& step);
void upload_constants_once(Step& step);
void find_runs(Step& step, const Request& request);
/// Gives the step's buffers and staged copies their places from `used` on, by Space.
void plan_arena(Step& step, const Request& request, std::array<std::uint64_t, 3>& used);

}  // namespace tactus::rewriting
