#include "rtexec/graphs/schedulers/scheduler.hpp"

#include <algorithm>
#include <span>

#include "core/base/fail.hpp"
#include "rtexec/graphs/schedulers/list_schedulers.hpp"
#include "rtexec/graphs/schedulers/pairing.hpp"
#include "rtexec/graphs/schedulers/validator.hpp"

namespace tactus::schedule {
namespace {

/// In the order of Algorithm.
constexpr std::array list_schedulers{heft, cpop, peft, hdgeft};

Schedule best(const TaskGraph& graph, const Topology& topology, const Search& search) {
  std::vector<Schedule> schedules;
  schedules.reserve(list_schedulers.size() + 1);
  for (const auto scheduler : list_schedulers) {
    schedules.push_back(scheduler(graph, topology));
  }
  schedules.push_back(
      anneal(graph, topology, std::ranges::min(schedules, {}, makespan_of), search));
  for (Schedule& schedule : schedules) {
    schedule = pair_up(graph, topology, std::move(schedule));
  }
  const double allowed = makespan_of(
      std::ranges::min(std::span(schedules).first(list_schedulers.size()), {}, makespan_of));
  std::erase_if(schedules, [&](const Schedule& each) { return makespan_of(each) > allowed; });
  return std::ranges::min(schedules, {},
                          [&](const Schedule& each) { return merit_of(graph, each); });
}

}  // namespace

Schedule make_schedule(const TaskGraph& graph, Algorithm algorithm, const Search& search) {
  if (graph.tasks.empty()) {
    return {};
  }
  const Topology topology(graph);
  Schedule schedule =
      algorithm == Algorithm::best
          ? best(graph, topology, search)
          : pair_up(graph, topology,
                    list_schedulers.at(static_cast<std::size_t>(algorithm))(graph, topology));
  std::ranges::stable_sort(schedule, {}, &Placement::start);
  if (const std::string fault = find_fault(graph, schedule); !fault.empty()) {
    fail("Tactus has made a wrong schedule, in which {}; please report this", fault);
  }
  return schedule;
}

}  // namespace tactus::schedule
