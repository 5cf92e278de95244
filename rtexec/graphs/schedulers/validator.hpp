#pragma once

#include "core/formats/task_graph.hpp"

namespace tactus::schedule {

/// Says what is wrong with a schedule, or nothing. It shares only the model of costs with the
/// schedulers.
std::string find_fault(const TaskGraph& graph, const Schedule& schedule);

}  // namespace tactus::schedule
