#include "rtexec/graphs/schedulers/partial_schedule.hpp"

#include <cmath>

namespace tactus::schedule {

PartialSchedule::PartialSchedule(const TaskGraph& graph, const Topology& topology)
    : graph_(graph),
      topology_(topology),
      gaps_(graph.processors.size(), {Gap{0, INFINITY}}),
      finishes_(graph.tasks.size()) {}

Placement PartialSchedule::earliest(std::size_t task, std::size_t processor,
                                    std::size_t parts) const {
  const double ready = ready_time(topology_.before[task], finishes_, processor);
  const double length = graph_.tasks[task].cost_of_part(processor, parts);
  auto gap = std::ranges::lower_bound(gaps_[processor], ready + length, {}, &Gap::end);
  while (std::max(ready, gap->start) + length > gap->end) {
    ++gap;
  }
  const double start = std::max(ready, gap->start);
  return {task, processor, start, start + length};
}

void PartialSchedule::place(const Placement& placement) {
  std::vector<Gap>& gaps = gaps_[placement.processor];
  auto gap = std::ranges::lower_bound(gaps, placement.end, {}, &Gap::end);
  const Gap earlier{gap->start, placement.start};
  gap->start = placement.end;
  if (gap->start == gap->end) {
    gap = gaps.erase(gap);
  }
  if (earlier.start < earlier.end) {
    gaps.insert(gap, earlier);
  }
  finishes_[placement.task].add(placement.processor, placement.end);
  schedule_.push_back(placement);
}

}  // namespace tactus::schedule
