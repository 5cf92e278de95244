#pragma once

#include "optimizer/plan/replay.hpp"

namespace tactus::optimizer {

/// A trace shows one interleaving of a program's threads. This adds runs in which each thread that
/// was seen to run beside others keeps its own order, but meets theirs at other points.
void add_interleavings(PoolDemand& demand);

}  // namespace tactus::optimizer
