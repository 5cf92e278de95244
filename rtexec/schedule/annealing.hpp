#pragma once

#include "rtexec/schedule/topology.hpp"

namespace tactus::schedule {

struct Search {
  std::uint64_t seed = 0;
  /// Sets the number of steps, so that a search can be repeated. The clock ends it only on a
  /// machine that takes half as long again.
  Nanoseconds time = std::chrono::seconds(2);
};

/// Simulated annealing over the order of tasks and their processors. The result is never longer
/// than `start`.
Schedule anneal(const TaskGraph& graph, const Topology& topology, Schedule start,
                const Search& search);

}  // namespace tactus::schedule
