#pragma once

#include "core/formats/task_graph.hpp"

namespace tactus::schedule {

/// With the graph's unit, and no more digits than people read.
std::string format_cost(const TaskGraph& graph, double cost);

/// A row of characters for each processor. A measured run, if there is one, goes under each.
std::string gantt_text(const TaskGraph& graph, const Schedule& predicted,
                       const Schedule& measured = {});

/// The same as a page, with a table of `facts` above it.
std::string gantt_page(const TaskGraph& graph, const Schedule& predicted, const Schedule& measured,
                       const std::vector<std::vector<std::string>>& facts);

}  // namespace tactus::schedule
