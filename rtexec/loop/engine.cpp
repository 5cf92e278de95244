#include "rtexec/loop/engine.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/memory/elements.hpp"

namespace tactus::rtexec {

Engine::Engine(LoopDescription loop, Devices devices, std::shared_ptr<Clock> clock)
    : loop_(std::move(loop)),
      devices_(std::move(devices)),
      clock_(std::move(clock)),
      choice_(choose_technique(loop_, devices_)),
      deadline_(deadline_of(loop_)) {
  warm_up();
}

// Drivers compile and commit at first use, and pages fault at first touch. Let all that be now.
void Engine::warm_up() const {
  Executor& executor = *choice_.executor;
  executor.reset();
  executor.start();
  device::Status status;
  for (std::size_t step = 0; step < loop_.warm_up_steps && status.ok(); ++step) {
    status = executor.step();
  }
  executor.stop();
  device::check(status);
  executor.reset();
}

std::span<std::byte> Engine::view(std::string_view name, Role role, ElementType type) {
  const std::size_t index = buffer_index(loop_, name);
  const BufferDescription& buffer = loop_.buffers[index];
  if (buffer.role != role) {
    fail("buffer '{}' is not an {}", name, role == Role::input ? "input" : "output");
  }
  if (buffer.type != type) {
    fail("buffer '{}' holds {}, not {}", name, kernel_name_of(buffer.type), kernel_name_of(type));
  }
  return choice_.executor->host_side(index).first(data_bytes(buffer));
}

void Engine::start() {
  if (running_) {
    fail("the loop is already running");
  }
  device::check(failure_);
  steps_ = 0;
  misses_ = 0;
  released_ = false;
  latency_.clear();
  response_.clear();
  release_delay_.clear();
  choice_.executor->start();
  running_ = true;
}

void Engine::stop() noexcept {
  choice_.executor->stop();
  running_ = false;
}

void Engine::await_release() noexcept {
  if (released_) {
    return;
  }
  released_ = true;
  if (steps_ == 0 || loop_.period.count() == 0) {
    release_ = clock_->now();
    release_delay_.add(Nanoseconds::zero());
    return;
  }
  release_ += loop_.period;
  clock_->wait_until(release_);
  release_delay_.add(clock_->now() - release_);
}

StepResult Engine::step() noexcept {
  if (!failure_.ok()) {
    return {failure_.failed_call, failure_.reason};
  }
  await_release();
  const Nanoseconds start = clock_->now();
  failure_ = choice_.executor->step();
  const Nanoseconds end = clock_->now();
  if (!failure_.ok()) {
    return {failure_.failed_call, failure_.reason};
  }
  const bool missed = deadline_.count() > 0 && end - release_ > deadline_;
  released_ = false;
  ++steps_;
  misses_ += missed ? 1 : 0;
  latency_.add(end - start);
  response_.add(end - release_);
  return {.missed_deadline = missed, .latency = end - start};
}

LoopStatistics Engine::statistics() const {
  return {.steps = steps_,
          .deadline_misses = misses_,
          .restarts = choice_.executor->restarts(),
          .latency = latency_.distribution(),
          .response = response_.distribution(),
          .release_delay = release_delay_.distribution()};
}

}  // namespace tactus::rtexec
