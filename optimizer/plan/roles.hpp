#pragma once

#include "optimizer/plan/slot_table.hpp"

namespace tactus::optimizer {

/// Recognises the requests that are the same buffer from one iteration to the next, where sizes
/// keep changing. Empty where the sizes of a run's start foresee the rest about as well.
Roles find_roles(const PoolDemand& demand);

}  // namespace tactus::optimizer
