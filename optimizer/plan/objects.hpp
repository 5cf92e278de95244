#pragma once

#include "optimizer/plan/replay.hpp"

namespace tactus::optimizer {

/// For a kind that is kept whole: objects from which the running pool, which takes the smallest
/// that fits, serves every request.
std::vector<PlannedObject> plan_objects(const PoolDemand& demand, double headroom);

}  // namespace tactus::optimizer
