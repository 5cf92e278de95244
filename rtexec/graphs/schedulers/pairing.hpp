#pragma once

#include "rtexec/graphs/schedulers/topology.hpp"

namespace tactus::schedule {

/// Puts tasks of one processor side by side, wherever that ends them sooner, does not lengthen the
/// schedule and makes no task later for its deadline. Every task keeps its processors.
Schedule pair_up(const TaskGraph& graph, const Topology& topology, Schedule schedule);

}  // namespace tactus::schedule
