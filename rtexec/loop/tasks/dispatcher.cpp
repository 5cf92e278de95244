#include "rtexec/loop/tasks/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "rtexec/loop/tasks/task_set.hpp"
#include "rtexec/step/watchdog.hpp"

namespace tactus::rtexec {

using device::Status;

Dispatcher::Dispatcher(TaskSetDescription set, std::unique_ptr<device::Device> device,
                       std::shared_ptr<Clock> clock)
    : set_(std::move(set)), device_(std::move(device)), clock_(std::move(clock)) {
  std::vector<Nanoseconds> patience;
  for (std::size_t index = 0; index < set_.tasks.size(); ++index) {
    try {
      prepare_task(index);
    } catch (const Error& error) {
      fail("task '{}': {}", set_.tasks[index].name, error.what());
    }
    patience.push_back(tasks_.back()->host().patience());
  }
  admit(set_, patience, analysis_);
}

void Dispatcher::prepare_task(std::size_t index) {
  const TaskDescription& description = set_.tasks[index];
  const Trial trial(description.name);
  auto step = std::make_unique<SlicedStep>(*device_, description.loop, *clock_);
  if (const Nanoseconds length = slice_length(set_, index); length.count() > 0) {
    step->cut(length);
  }
  const SlicedStep::Times longest = step->measure();
  // A stall of the host can lengthen any one step, but not half of them.
  if (description.bound && *description.bound < longest.median_step) {
    fail("its bound is {}, but half of its steps took {} or more",
         format_duration(*description.bound), format_duration(longest.median_step));
  }
  const auto with_margin = [&](Nanoseconds time) {
    return std::chrono::ceil<Nanoseconds>(time * set_.margin);
  };
  const Nanoseconds step_bound = description.bound.value_or(with_margin(longest.step));
  // A given bound does not say where its extra time falls, so any slice may have all of it.
  const Nanoseconds slice_bound =
      description.bound ? std::max(step_bound - longest.step, Nanoseconds::zero()) + longest.slice
                        : with_margin(longest.slice);
  analysis_.push_back(
      {description.name, step->technique(), step->slices(), step_bound,
       step->slices() == 1 ? step_bound : std::min(slice_bound, step_bound - Nanoseconds(1))});
  analysis_.back().technique_reason = step->remark();
  tasks_.push_back(std::make_unique<Task>(description, std::move(step), *clock_));
}

Task& Dispatcher::task(std::string_view name) {
  const auto found = std::ranges::find(set_.tasks, name, &TaskDescription::name);
  if (found == set_.tasks.end()) {
    fail("there is no task '{}'", name);
  }
  return *tasks_[found - set_.tasks.begin()];
}

bool Dispatcher::is_admitted() const noexcept {
  return std::ranges::all_of(analysis_, &std::string::empty, &TaskAnalysis::refusal);
}

void Dispatcher::start() {
  if (is_running()) {
    fail("the tasks are already running");
  }
  device::check(device_failure_);
  std::vector<std::string_view> reasons;
  Nanoseconds shortest_period = Nanoseconds::max();
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    if (!analysis_[index].refusal.empty()) {
      reasons.push_back(analysis_[index].refusal);
    }
    const Nanoseconds period = set_.tasks[index].loop.period;
    shortest_period = period.count() > 0 ? std::min(shortest_period, period) : shortest_period;
  }
  if (!reasons.empty() && !set_.force) {
    fail("the tasks are not admitted: {}", fmt::join(reasons, "; "));
  }
  for (const auto& task : tasks_) {
    task->host().check_policy();
  }
  for (const auto& task : tasks_) {
    task->start_run();
  }
  has_released_ = false;
  run_failure_ = {};
  real_time_ = std::make_unique<RealTimeScope>(set_.real_time, shortest_period);
}

void Dispatcher::stop() noexcept {
  real_time_.reset();
  occupant_ = nullptr;
  for (const auto& task : tasks_) {
    task->end_run();
  }
  device_failure_ = is_callback_failure(device_failure_) ? Status{} : device_failure_;
}

Task* Dispatcher::most_urgent() const noexcept {
  Task* chosen = nullptr;
  std::int64_t highest = 0;
  for (std::size_t count = 0; count < tasks_.size(); ++count) {
    const std::size_t index = (round_robin_start_ + count) % tasks_.size();
    Task& task = *tasks_[index];
    const std::int64_t urgency = set_.scheduler == Scheduler::fixed_priority
                                     ? priority_of(set_, index)
                                     : -task.absolute_deadline().count();
    if (task.has_work() && (chosen == nullptr || urgency > highest)) {
      chosen = &task;
      highest = urgency;
    }
  }
  return chosen;
}

Status Dispatcher::advance(Nanoseconds end) noexcept {
  Nanoseconds next_event = end;
  for (const auto& task : tasks_) {
    task->attend();
    if (!task->stop_request().ok()) {
      return task->stop_request();
    }
    next_event = std::min(next_event, task->next_event());
  }
  if (occupant_ == nullptr) {
    // A task that is behind its releases has more to attend to, and may be the most urgent.
    occupant_ = next_event > clock_->now() ? most_urgent() : nullptr;
    if (occupant_ == nullptr) {
      clock_->wait_until(next_event);
      return {};
    }
    ++round_robin_start_;
    device_failure_ = occupant_->submit_slice();
  }
  if (device_failure_.ok()) {
    const device::Progress progress = occupant_->await_slice(next_event);
    device_failure_ = progress.status;
    occupant_ = progress.is_done ? nullptr : occupant_;
  }
  return device_failure_;
}

Status Dispatcher::run_for(Nanoseconds duration) noexcept {
  const Nanoseconds start = clock_->now();
  const Nanoseconds end = start + std::min(duration, device::never - start - Nanoseconds(1));
  if (!std::exchange(has_released_, true)) {
    for (const auto& task : tasks_) {
      task->set_first_release(start);
    }
  }
  while (run_failure_.ok() && clock_->now() < end) {
    run_failure_ = advance(end);
  }
  if (!run_failure_.ok()) {
    for (const auto& task : tasks_) {
      task->report_failure(run_failure_);
    }
  }
  return run_failure_;
}

}  // namespace tactus::rtexec
