#include "rtexec/loop/tasks/task.hpp"

#include <utility>

#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {

using device::never;

Task::Task(const TaskDescription& description, std::unique_ptr<SlicedStep> step, Clock& clock)
    : loop_(description.loop),
      step_(std::move(step)),
      clock_(clock),
      host_(loop_, step_->executor(), [this] {
        if (slice_ > 0 || is_slice_in_flight_) {
          fail(
              "the task is in the middle of a step; use its state in its callbacks, or between "
              "runs");
        }
      }) {}

void Task::set_callbacks(std::function<void()> release,
                         std::function<void(const StepResult&)> result) {
  on_release_ = std::move(release);
  on_result_ = std::move(result);
}

void Task::start_run() noexcept {
  host_.start_run();
  is_awaited_ = false;
  stop_request_ = {};
}

void Task::set_first_release(Nanoseconds time) noexcept {
  next_release_ = time;
}

void Task::end_run() noexcept {
  is_awaited_ = false;
  is_abandoned_ = has_begun_;
  bool is_working = true;
  while (has_begun_ && is_working) {
    is_working = (is_slice_in_flight_ || submit_slice().ok()) && await_slice(never).is_done;
  }
  step_->executor().stop();
  host_.end_run();
}

bool Task::is_release_due(Nanoseconds now) const noexcept {
  return !is_awaited_ && now >= next_release_ && stop_request_.ok();
}

void Task::attend() noexcept {
  const Nanoseconds now = clock_.now();
  if (is_awaited_ && now >= host_.give_up_time(times_.release)) {
    give_up();
  }
  if (!is_release_due(now)) {
    return;
  }
  times_ = {
      .release = loop_.period.count() > 0 ? next_release_ : now, .noticed = now, .start = now};
  next_release_ += loop_.period;
  is_awaited_ = true;
  lacks_inputs_ = true;
  if (now >= host_.give_up_time(times_.release) ||
      (has_begun_ && loop_.on_miss == MissPolicy::skip)) {
    give_up();
  }
}

Nanoseconds Task::next_event() const noexcept {
  return is_awaited_ ? host_.give_up_time(times_.release) : next_release_;
}

Nanoseconds Task::absolute_deadline() const noexcept {
  return loop_.period.count() > 0 ? times_.release + deadline_of(loop_) : never;
}

// Not at the release itself: there a task's callback would hold up more urgent ones.
void Task::ask_for_inputs() noexcept {
  if (std::exchange(lacks_inputs_, false) && on_release_) {
    on_release_();
  }
}

void Task::give_up() noexcept {
  ask_for_inputs();
  is_abandoned_ = has_begun_;
  times_.end = clock_.now();
  report(host_.give_up(times_));
}

void Task::report(const StepResult& result) noexcept {
  is_awaited_ = false;
  stop_request_ = {result.failed_call, result.reason};
  if (on_result_) {
    on_result_(result);
  }
}

void Task::report_failure(device::Status failure) noexcept {
  if (stop_request_.ok()) {
    report(host_.fail_with(failure));
  }
}

device::Status Task::submit_slice() noexcept {
  if (!std::exchange(has_begun_, true)) {
    ask_for_inputs();
    times_.start = clock_.now();
    host_.send_inputs();
  }
  is_slice_in_flight_ = true;
  return step_->submit(slice_);
}

device::Progress Task::await_slice(Nanoseconds until) noexcept {
  const device::Progress progress = step_->executor().await(until);
  is_slice_in_flight_ = !progress.is_done;
  if (!progress.is_done || ++slice_ < step_->slices()) {
    return progress;
  }
  slice_ = 0;
  has_begun_ = false;
  if (!std::exchange(is_abandoned_, false)) {
    times_.end = clock_.now();
    report(host_.deliver(times_));
  }
  return progress;
}

}  // namespace tactus::rtexec
