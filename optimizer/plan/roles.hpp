#pragma once

#include "optimizer/plan/slot_table.hpp"

namespace tactus::optimizer {

/// Recognises the requests that are the same buffer from one iteration to the next, where sizes
/// keep changing. Empty where the sizes of a run's start foresee the rest about as well.
Roles find_roles(const PoolDemand& demand);

/// Takes all the requests of one call stack for one buffer.
Roles roles_by_site(const PoolDemand& demand);

/// Whether nearly every request follows the one that it followed in the first iteration. That is
/// all that the running pool can know a buffer by.
bool come_in_turn(const Roles& roles);

}  // namespace tactus::optimizer
