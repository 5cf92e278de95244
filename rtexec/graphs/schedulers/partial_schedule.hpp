#pragma once

// A schedule as it is built, a task at a time.

#include <algorithm>

#include "rtexec/graphs/schedulers/topology.hpp"

namespace tactus::schedule {

/// When a task's parts end.
class Finish {
 public:
  void add(std::size_t processor, double end) {
    if (end > last_) {
      others_ = last_;
      last_ = end;
      last_on_ = processor;
    } else {
      others_ = std::max(others_, end);
    }
  }

  /// When all of its results can be on that processor.
  double arrival(std::size_t processor, double transfer) const {
    return processor == last_on_ ? std::max(last_, others_ + transfer) : last_ + transfer;
  }

 private:
  static constexpr double none = -1e300;

  double last_ = none;
  /// The latest of the parts but the last.
  double others_ = none;
  std::size_t last_on_ = 0;
};

inline double ready_time(const std::vector<Link>& inputs, const std::vector<Finish>& finishes,
                         std::size_t processor) {
  double ready = 0;
  for (const Link& link : inputs) {
    ready = std::max(ready, finishes[link.task].arrival(processor, link.cost));
  }
  return ready;
}

class PartialSchedule {
 public:
  PartialSchedule(const TaskGraph& graph, const Topology& topology);

  /// The first place, in a gap or at the end, for the task or for one of its parts.
  Placement earliest(std::size_t task, std::size_t processor, std::size_t parts = 1) const;
  void place(const Placement& placement);

  Schedule take() {
    return std::move(schedule_);
  }

 private:
  struct Gap {
    double start = 0;
    double end = 0;
  };

  const TaskGraph& graph_;
  const Topology& topology_;
  /// Each processor's idle times, in order. The last has no end.
  std::vector<std::vector<Gap>> gaps_;
  std::vector<Finish> finishes_;
  Schedule schedule_;
};

}  // namespace tactus::schedule
