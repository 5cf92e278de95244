// Both analyses look at each step of the task within the longest busy period, and ask when its last
// stretch, which nothing can interrupt, starts at the latest.

#include "rtexec/loop/tasks/admission.hpp"

#include <algorithm>

namespace tactus::rtexec {
namespace {

using Tasks = std::span<const TaskTiming>;

// A busy period with more steps than this belongs to a load too close to 1 to rely on.
constexpr std::int64_t most_steps = 100'000;

bool is_periodic(const TaskTiming& task) {
  return task.period.count() > 0;
}

/// Counts a release at the very end of the window too, since that wins the device.
std::int64_t releases_within(const TaskTiming& task, Nanoseconds window) {
  return window / task.period + 1;
}

Nanoseconds last_stretch(const TaskTiming& task) {
  return task.slice == task.step ? task.step : Nanoseconds::zero();
}

/// The least time that is as long as the work that comes within it.
std::optional<Nanoseconds> settle(Nanoseconds limit, auto work_within) {
  Nanoseconds time{0};
  while (time <= limit) {
    const Nanoseconds work = work_within(time);
    if (work == time) {
      return time;
    }
    time = work;
  }
  return std::nullopt;
}

class Analysis {
 public:
  Analysis(Tasks tasks, std::size_t task, Scheduler scheduler)
      : tasks_(tasks), own_(tasks[task]), is_fixed_(scheduler == Scheduler::fixed_priority) {}

  Response run() const {
    Response response = blocking_at(Nanoseconds::zero());
    Nanoseconds shortest_period = own_.period;
    for (const TaskTiming& task : tasks_) {
      if (can_delay(task)) {
        response.load += std::chrono::duration<double>(task.step) / task.period;
        shortest_period = std::min(shortest_period, task.period);
      }
    }
    if (response.load >= 1) {
      return response;
    }
    constexpr Nanoseconds longest_time = Nanoseconds::max() / 4;
    const Nanoseconds limit = std::min(shortest_period, longest_time / most_steps) * most_steps;
    const auto busy_period = settle(limit, [&](Nanoseconds window) {
      Nanoseconds work = response.blocking;
      for (const TaskTiming& task : tasks_) {
        work += can_delay(task) ? releases_within(task, window) * task.step : Nanoseconds::zero();
      }
      return work;
    });
    if (busy_period) {
      response.bound = longest_response(*busy_period);
    }
    return response;
  }

 private:
  bool can_delay(const TaskTiming& task) const {
    return is_periodic(task) && (!is_fixed_ || task.priority >= own_.priority);
  }

  /// `release` is that of the step in question, counted from the start of the busy period.
  Response blocking_at(Nanoseconds release) const {
    Response response;
    for (std::size_t index = 0; index < tasks_.size(); ++index) {
      const TaskTiming& task = tasks_[index];
      const bool is_less_urgent =
          !can_delay(task) || (!is_fixed_ && task.deadline > release + own_.deadline);
      if (is_less_urgent && task.slice > response.blocking) {
        response.blocking = task.slice;
        response.blocker = index;
      }
    }
    return response;
  }

  Nanoseconds response_at(Nanoseconds release, Nanoseconds busy_period) const {
    const Nanoseconds fixed_work = blocking_at(release).blocking +
                                   releases_within(own_, release) * own_.step - last_stretch(own_);
    const auto start = settle(busy_period, [&](Nanoseconds window) {
      Nanoseconds work = fixed_work;
      for (const TaskTiming& task : tasks_) {
        // Under EDF, only steps that are due no later than this one go first.
        const Nanoseconds counted =
            is_fixed_ ? window : std::min(window, release + own_.deadline - task.deadline);
        if (&task != &own_ && can_delay(task) && counted.count() >= 0) {
          work += releases_within(task, counted) * task.step;
        }
      }
      return work;
    });
    return start.value_or(busy_period) + last_stretch(own_) - release;
  }

  // Under EDF the worst releases are those whose deadline falls on another step's.
  Nanoseconds longest_response(Nanoseconds busy_period) const {
    Nanoseconds longest = own_.step;
    for (const TaskTiming& task : tasks_) {
      if (is_fixed_ ? &task != &own_ : !is_periodic(task)) {
        continue;
      }
      for (Nanoseconds release = task.deadline - own_.deadline; release <= busy_period;
           release += task.period) {
        if (release.count() >= 0) {
          longest = std::max(longest, response_at(release, busy_period));
        }
      }
    }
    return longest;
  }

  Tasks tasks_;
  const TaskTiming& own_;
  bool is_fixed_;
};

}  // namespace

Response analyse_response(Tasks tasks, std::size_t task, Scheduler scheduler) {
  return Analysis(tasks, task, scheduler).run();
}

}  // namespace tactus::rtexec
