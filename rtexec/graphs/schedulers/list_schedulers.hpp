#pragma once

// The schedulers that take tasks in an order of priority, and never go back. See docs/graphs.md.

#include "rtexec/graphs/schedulers/topology.hpp"

namespace tactus::schedule {

Schedule heft(const TaskGraph& graph, const Topology& topology);
Schedule cpop(const TaskGraph& graph, const Topology& topology);
Schedule peft(const TaskGraph& graph, const Topology& topology);
Schedule hdgeft(const TaskGraph& graph, const Topology& topology);

}  // namespace tactus::schedule
