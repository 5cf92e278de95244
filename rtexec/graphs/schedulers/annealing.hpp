#pragma once

#include "rtexec/graphs/schedulers/topology.hpp"

namespace tactus::schedule {

struct Search {
  std::uint64_t seed = 0;
  /// Sets the number of steps, so that a search can be repeated. The clock ends it only on a
  /// machine that takes half as long again.
  Nanoseconds time = std::chrono::seconds(2);
};

/// The less the better.
struct Merit {
  /// Of tasks that have deadlines of their own, added up.
  double lateness = 0;
  double makespan = 0;

  auto operator<=>(const Merit&) const = default;
};

Merit merit_of(const TaskGraph& graph, const Schedule& schedule);

/// Simulated annealing over the order of tasks and their processors. The result is never longer
/// than `start`.
Schedule anneal(const TaskGraph& graph, const Topology& topology, Schedule start,
                const Search& search);

}  // namespace tactus::schedule
