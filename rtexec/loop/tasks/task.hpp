#pragma once

#include "rtexec/loop/host_side.hpp"
#include "rtexec/loop/tasks/sliced_step.hpp"
#include "tactus/tasks.hpp"

namespace tactus::rtexec {

/// One task's steps, from release to result. A step that has given up still runs to its end, so
/// that the state stays whole, and its result is dropped.
class Task {
 public:
  /// The description and the clock must outlive it.
  Task(const TaskDescription& description, std::unique_ptr<SlicedStep> step, Clock& clock);

  void set_callbacks(std::function<void()> release, std::function<void(const StepResult&)> result);
  void start_run() noexcept;
  void set_first_release(Nanoseconds time) noexcept;
  void end_run() noexcept;

  /// Gives up a step whose time is over, and releases one that is due.
  void attend() noexcept;
  /// When that next has something to do.
  Nanoseconds next_event() const noexcept;

  bool has_work() const noexcept {
    return is_awaited_ || has_begun_;
  }

  /// Of the latest step. `never` for a background task.
  Nanoseconds absolute_deadline() const noexcept;

  device::Status submit_slice() noexcept;
  device::Progress await_slice(Nanoseconds until) noexcept;
  /// Tells the user that the run has failed.
  void report_failure(device::Status failure) noexcept;

  /// Set once MissPolicy::stop has ended the run.
  device::Status stop_request() const noexcept {
    return stop_request_;
  }

  HostSide& host() noexcept {
    return host_;
  }

 private:
  bool is_release_due(Nanoseconds now) const noexcept;
  void ask_for_inputs() noexcept;
  void give_up() noexcept;
  void report(const StepResult& result) noexcept;

  const LoopDescription& loop_;
  std::unique_ptr<SlicedStep> step_;
  Clock& clock_;
  HostSide host_;
  std::function<void()> on_release_;
  std::function<void(const StepResult&)> on_result_;

  Nanoseconds next_release_{0};
  StepTimes times_;
  /// Whether the latest step has been released and has no result yet.
  bool is_awaited_ = false;
  /// Whether the user has yet to be called for its inputs.
  bool lacks_inputs_ = false;
  /// Whether some step has slices both behind and before it, or in flight.
  bool has_begun_ = false;
  /// Whether that step is one that gave up.
  bool is_abandoned_ = false;
  bool is_slice_in_flight_ = false;
  std::size_t slice_ = 0;
  device::Status stop_request_;
};

}  // namespace tactus::rtexec
