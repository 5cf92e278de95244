#pragma once

#include <string>
#include <vector>

#include "core/formats/task_graph.hpp"

namespace tactus::workflows {

/// A time or a plain number, in the graph's unit.
double read_deadline(const std::string& text, const TaskGraph& graph);

/// A schedule against the deadlines of its graph. Rounding errors make nothing late.
struct DeadlineCheck {
  struct LateTask {
    std::size_t task = 0;
    double end = 0;
  };

  /// Negative if the graph's deadline is missed, and 0 if it has none.
  double slack = 0;
  /// Whether the lower bound is after that deadline too.
  bool is_infeasible = false;
  std::vector<LateTask> late_tasks;

  bool passes() const {
    return slack >= 0 && late_tasks.empty();
  }
};

DeadlineCheck check_deadlines(const TaskGraph& graph, const Schedule& schedule, double lower_bound);

}  // namespace tactus::workflows
