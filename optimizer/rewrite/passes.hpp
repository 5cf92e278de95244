#pragma once

// The transformations, in the order in which they run. They only mark the model.

#include "optimizer/rewrite/call_graph.hpp"

namespace tactus::rewriting {

void hoist_buffers(Step& step, const Request& request);
void keep_between_steps(Step& step, const CallGraph& calls);
/// A copy that only a loop's first iteration makes goes before the loop.
void move_first_copies(Step& step);
/// Follows flags through branches and loops, and removes the copies and waits that change nothing.
void remove_redundant(Step& step);
/// The generator gives a loop constant bounds and tests the real one in its body, so that it can
/// become a kernel. Where it has stayed on the host, it starts at the real bound.
void skip_idle_iterations(Step& step);
void upload_constants_once(Step& step, const Keys& lone_symbols);
/// The host makes the copies of managed buffers that have become zero-copy.
void copy_on_host(Step& step);
void find_runs(Step& step, const Request& request);
void explain_waits(Step& step);
/// Gives the step's buffers and staged copies their places from `used` on, by Space.
void plan_arena(Step& step, const Request& request, std::array<std::uint64_t, 3>& used);

}  // namespace tactus::rewriting
