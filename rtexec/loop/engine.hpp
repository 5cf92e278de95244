#pragma once

#include "rtexec/loop/choose_technique.hpp"
#include "rtexec/loop/host_side.hpp"
#include "rtexec/step/timing/real_time.hpp"

namespace tactus::rtexec {

/// All that stands behind a loop, prepared or running: its executor and its time-keeping.
class Engine {
 public:
  /// Prepares a checked description on devices that are already open.
  Engine(LoopDescription loop, Devices devices, std::shared_ptr<Clock> clock);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  void start();
  void stop() noexcept;
  void await_release() noexcept;
  StepResult step() noexcept;
  StepResult step_at(Nanoseconds arrival) noexcept;
  void resynchronise() noexcept;

  const Choice& choice() const noexcept {
    return choice_;
  }

  HostSide& host() noexcept {
    return host_;
  }

  /// Only while it runs.
  const std::vector<std::string>& refusals() const noexcept {
    return real_time_->refusals();
  }

 private:
  void stay_awake_until(Nanoseconds time) noexcept;
  void wait_for_release() noexcept;
  StepResult run_step(Nanoseconds start) noexcept;
  StepResult attempt_and_deliver(Nanoseconds start) noexcept;
  void end_abandoned_step();
  device::Progress attempt(Nanoseconds give_up) noexcept;

  LoopDescription loop_;
  Devices devices_;
  std::shared_ptr<Clock> clock_;
  Choice choice_;
  HostSide host_;
  /// Null unless it runs.
  std::unique_ptr<RealTimeScope> real_time_;

  Nanoseconds lead_;
  /// Whether the next release is when it is asked for, and not a period after the last.
  bool is_first_step_ = true;
  /// Whether the step that is due has been waited for.
  bool is_released_ = false;
  /// Whether a call that comes now is from the work's callback or from the fallback.
  bool is_in_step_ = false;
  /// Whether a step that gave up may still be on the device.
  bool is_busy_ = false;
  StepTimes times_;
  device::Status device_failure_;
  /// That, or the policy's stop.
  device::Status run_failure_;
};

/// Checks the description, opens its devices and prepares it, under the watchdog.
std::shared_ptr<Engine> make_engine(const LoopDescription& loop);

}  // namespace tactus::rtexec
