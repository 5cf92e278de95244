#pragma once

#include "optimizer/plan/replay.hpp"

namespace tactus::optimizer {

/// Adds each run again, with every buffer whose size varies at its largest. Objects for the traced
/// sizes alone would serve only the combinations that the trace happened to have.
void add_runs_at_capacity(PoolDemand& demand);

/// For a kind that is kept whole: objects from which the running pool, which takes the smallest
/// that fits, serves every request.
std::vector<PlannedObject> plan_objects(const PoolDemand& demand, double headroom);

/// While the pool is above that size, drops objects whose requests the others can serve.
void drop_needless_objects(const PoolDemand& demand, std::uint64_t most_bytes, PoolPlan& pool);

/// Where most requests have a shape that is new, objects for those would only add to the pool.
void drop_passing_shapes(const PoolDemand& demand, PoolPlan& pool);

}  // namespace tactus::optimizer
