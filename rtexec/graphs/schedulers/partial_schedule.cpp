#include "rtexec/graphs/schedulers/partial_schedule.hpp"

#include <cmath>

namespace tactus::schedule {
namespace {

/// The first of the gaps that lasts until `time`. It is usually among the last, so the search
/// widens from there, and a long schedule's early gaps stay out of the cache.
auto first_reaching(auto& gaps, double time) {
  std::ptrdiff_t count = 1;
  while (count < std::ssize(gaps) && gaps.end()[-count].end >= time) {
    count = std::min(2 * count, std::ssize(gaps));
  }
  return std::partition_point(gaps.end() - count, gaps.end(),
                              [&](const auto& gap) { return gap.end < time; });
}

}  // namespace

PartialSchedule::PartialSchedule(const TaskGraph& graph, const Topology& topology)
    : graph_(graph),
      topology_(topology),
      gaps_(graph.processors.size(), {Gap{0, INFINITY}}),
      finishes_(graph.tasks.size()) {}

Placement PartialSchedule::earliest(std::size_t task, std::size_t processor,
                                    std::size_t parts) const {
  const double ready = ready_time(topology_.before[task], finishes_, processor);
  const double length = graph_.tasks[task].cost_of_part(processor, parts);
  auto gap = first_reaching(gaps_[processor], ready + length);
  while (std::max(ready, gap->start) + length > gap->end) {
    ++gap;
  }
  const double start = std::max(ready, gap->start);
  return {task, processor, start, start + length};
}

void PartialSchedule::place(const Placement& placement) {
  std::vector<Gap>& gaps = gaps_[placement.processor];
  auto gap = first_reaching(gaps, placement.end);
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
