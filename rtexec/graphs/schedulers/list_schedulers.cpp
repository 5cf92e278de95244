#include "rtexec/graphs/schedulers/list_schedulers.hpp"

#include <numeric>
#include <ranges>

#include "rtexec/graphs/schedulers/partial_schedule.hpp"

namespace tactus::schedule {
namespace {

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// The longest way from each task's start to the end, by mean costs.
std::vector<double> upward_ranks(const TaskGraph& graph, const Topology& topology) {
  std::vector<double> ranks(graph.tasks.size());
  for (const std::size_t task : topology.order | std::views::reverse) {
    for (const Link& link : topology.after[task]) {
      ranks[task] = std::max(ranks[task], link.cost + ranks[link.task]);
    }
    ranks[task] += mean_of(graph.tasks[task].costs);
  }
  return ranks;
}

/// The longest way to each task's start.
std::vector<double> downward_ranks(const TaskGraph& graph, const Topology& topology) {
  std::vector<double> ranks(graph.tasks.size());
  for (const std::size_t task : topology.order) {
    const double end = ranks[task] + mean_of(graph.tasks[task].costs);
    for (const Link& link : topology.after[task]) {
      ranks[link.task] = std::max(ranks[link.task], end + link.cost);
    }
  }
  return ranks;
}

/// For each task and processor: the least time from its end to that of the graph, if no processor
/// were ever busy.
std::vector<std::vector<double>> optimistic_costs(const TaskGraph& graph,
                                                  const Topology& topology) {
  const std::size_t processors = graph.processors.size();
  std::vector table(graph.tasks.size(), std::vector<double>(processors));
  std::vector<double> from_start(processors);
  for (const std::size_t task : topology.order | std::views::reverse) {
    std::ranges::transform(table[task], graph.tasks[task].costs, from_start.begin(), std::plus());
    const double least = std::ranges::min(from_start);
    for (const Link& link : topology.before[task]) {
      for (std::size_t processor = 0; processor < processors; ++processor) {
        double& entry = table[link.task][processor];
        entry = std::max(entry, std::min(from_start[processor], least + link.cost));
      }
    }
  }
  return table;
}

/// Where the task's end, plus that processor's penalty, is least.
Placement soonest(const PartialSchedule& partial, std::size_t task,
                  const std::vector<double>& penalties) {
  Placement best = partial.earliest(task, 0);
  for (std::size_t processor = 1; processor < penalties.size(); ++processor) {
    const Placement other = partial.earliest(task, processor);
    if (other.end + penalties[processor] < best.end + penalties[best.processor]) {
      best = other;
    }
  }
  return best;
}

std::vector<bool> path_of_highest(const Topology& topology, const std::vector<double>& priorities) {
  const auto priority_of = [&](const Link& link) { return priorities[link.task]; };
  std::vector<bool> is_on_path(priorities.size());
  std::vector<Link> next;
  for (std::size_t task = 0; task < priorities.size(); ++task) {
    if (topology.before[task].empty()) {
      next.push_back({task});
    }
  }
  while (!next.empty()) {
    const std::size_t task = std::ranges::max(next, {}, priority_of).task;
    is_on_path[task] = true;
    next = topology.after[task];
  }
  return is_on_path;
}

/// Members of a group differ only in when they could run a part, so the best set is simply those
/// that would end first.
Schedule best_split(const PartialSchedule& partial, std::size_t task,
                    const std::vector<std::size_t>& group, std::size_t parts) {
  Schedule split;
  for (const std::size_t processor : group) {
    split.push_back(partial.earliest(task, processor, parts));
  }
  std::ranges::sort(split, {},
                    [](const Placement& part) { return std::pair(part.end, part.processor); });
  split.resize(parts);
  return split;
}

}  // namespace

Schedule heft(const TaskGraph& graph, const Topology& topology) {
  const std::vector<double> no_penalties(graph.processors.size());
  PartialSchedule partial(graph, topology);
  for (const std::size_t task : topology.order_by(upward_ranks(graph, topology))) {
    partial.place(soonest(partial, task, no_penalties));
  }
  return partial.take();
}

Schedule cpop(const TaskGraph& graph, const Topology& topology) {
  std::vector<double> priorities = upward_ranks(graph, topology);
  std::ranges::transform(priorities, downward_ranks(graph, topology), priorities.begin(),
                         std::plus());
  const std::vector<bool> is_critical = path_of_highest(topology, priorities);
  std::vector<double> path_costs(graph.processors.size());
  for (std::size_t task = 0; task < graph.tasks.size(); ++task) {
    if (is_critical[task]) {
      std::ranges::transform(path_costs, graph.tasks[task].costs, path_costs.begin(), std::plus());
    }
  }
  const std::size_t path_processor = std::ranges::min_element(path_costs) - path_costs.begin();
  const std::vector<double> no_penalties(graph.processors.size());
  PartialSchedule partial(graph, topology);
  for (const std::size_t task : topology.order_by(priorities)) {
    partial.place(is_critical[task] ? partial.earliest(task, path_processor)
                                    : soonest(partial, task, no_penalties));
  }
  return partial.take();
}

Schedule peft(const TaskGraph& graph, const Topology& topology) {
  const std::vector<std::vector<double>> table = optimistic_costs(graph, topology);
  std::vector<double> priorities(table.size());
  std::ranges::transform(table, priorities.begin(), mean_of);
  PartialSchedule partial(graph, topology);
  for (const std::size_t task : topology.order_by(priorities)) {
    partial.place(soonest(partial, task, table[task]));
  }
  return partial.take();
}

Schedule hdgeft(const TaskGraph& graph, const Topology& topology) {
  const std::vector<double> no_penalties(graph.processors.size());
  PartialSchedule partial(graph, topology);
  for (const std::size_t task : topology.order_by(upward_ranks(graph, topology))) {
    double output_cost = 0;
    for (const Link& link : topology.after[task]) {
      output_cost = std::max(output_cost, link.cost);
    }
    Schedule best{soonest(partial, task, no_penalties)};
    double best_end = best.front().end;
    for (const std::vector<std::size_t>& group : topology.groups) {
      const std::size_t most_parts = std::min(graph.tasks[task].most_parts, group.size());
      // Beyond eight, one part more changes little.
      for (std::size_t parts = most_parts; parts > 1;
           parts -= std::max<std::size_t>(parts / 8, 1)) {
        Schedule split = best_split(partial, task, group, parts);
        // Whatever follows a split has to gather its results, wherever it runs.
        const double end = split.back().end + output_cost;
        if (end < best_end) {
          best = std::move(split);
          best_end = end;
        }
      }
    }
    for (const Placement& part : best) {
      partial.place(part);
    }
  }
  // An early end is of no use if the processors that it took are missed later.
  Schedule with_splits = partial.take();
  Schedule whole = heft(graph, topology);
  return makespan_of(with_splits) < makespan_of(whole) ? with_splits : whole;
}

}  // namespace tactus::schedule
