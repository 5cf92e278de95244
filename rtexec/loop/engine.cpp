#include "rtexec/loop/engine.hpp"

#include "core/base/fail.hpp"
#include "rtexec/loop/shortage.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {

Engine::Engine(LoopDescription loop, Devices devices, std::shared_ptr<Clock> clock)
    : loop_(std::move(loop)),
      devices_(std::move(devices)),
      clock_(std::move(clock)),
      choice_(choose_technique(loop_, devices_)),
      host_(loop_, *choice_.executor) {}

void Engine::start() {
  if (real_time_) {
    fail("the loop is already running");
  }
  device::check(device_failure_);
  host_.check_policy();
  choice_.executor->start();
  host_.start_run();
  is_first_step_ = true;
  is_released_ = false;
  is_busy_ = false;
  run_failure_ = {};
  real_time_ = std::make_unique<RealTimeScope>(loop_.real_time, loop_.period);
}

void Engine::stop() noexcept {
  real_time_.reset();
  choice_.executor->stop();
  host_.end_run();
}

void Engine::await_release() noexcept {
  if (is_released_) {
    return;
  }
  is_released_ = true;
  if (is_first_step_ || loop_.period.count() == 0) {
    is_first_step_ = false;
    times_.release = clock_->now();
    times_.noticed = times_.release;
    return;
  }
  times_.release += loop_.period;
  clock_->wait_until(times_.release);
  times_.noticed = clock_->now();
}

StepResult Engine::step() noexcept {
  const bool was_released = is_released_;
  await_release();
  is_released_ = false;
  if (!run_failure_.ok()) {
    return host_.fail_with(run_failure_);
  }
  times_.start = was_released ? clock_->now() : times_.noticed;
  const device::Progress progress = attempt(host_.give_up_time(times_.release));
  times_.end = clock_->now();
  if (!progress.status.ok()) {
    device_failure_ = progress.status;
    run_failure_ = progress.status;
    return host_.fail_with(run_failure_);
  }
  const StepResult result = progress.is_done ? host_.deliver(times_) : host_.give_up(times_);
  run_failure_ = {result.failed_call, result.reason};
  return result;
}

// It is done only if this very step is. What an earlier one brings is never delivered.
device::Progress Engine::attempt(Nanoseconds give_up) noexcept {
  Executor& executor = *choice_.executor;
  Nanoseconds now = times_.start;
  if (is_busy_) {
    const device::Progress earlier =
        executor.await(loop_.on_miss == MissPolicy::skip ? now : give_up);
    if (!earlier.is_done) {
      return earlier;
    }
    is_busy_ = false;
    now = clock_->now();
  }
  if (now >= give_up) {
    return {};
  }
  host_.send_inputs();
  if (const device::Status status = executor.submit(); !status.ok()) {
    return {status};
  }
  const device::Progress progress = executor.await(give_up);
  is_busy_ = !progress.is_done;
  return progress;
}

std::shared_ptr<Engine> make_engine(const LoopDescription& loop) {
  return naming_shortage([&] {
    check_description(loop);
    return run_watched(loop.trial_timeout, [own = loop] {
      return std::make_shared<Engine>(own, open_devices(own), std::make_shared<SystemClock>());
    });
  });
}

}  // namespace tactus::rtexec
