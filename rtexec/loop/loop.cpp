#include "tactus/loop.hpp"

#include "core/base/fail.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/loop/engine.hpp"

namespace tactus {

std::string_view name_of(Technique technique) noexcept {
  constexpr std::array<std::string_view, 5> names{"auto", "copy", "zero-copy", "resident", "split"};
  return names[static_cast<std::size_t>(technique)];
}

RunningLoop::RunningLoop(std::shared_ptr<rtexec::Engine> engine) : engine_(std::move(engine)) {}

RunningLoop::~RunningLoop() {
  if (engine_) {
    engine_->stop();
  }
}

void RunningLoop::await_release() noexcept {
  engine_->await_release();
}

StepResult RunningLoop::step() noexcept {
  return engine_->step();
}

LoopStatistics RunningLoop::statistics() const {
  return engine_->statistics();
}

PreparedLoop::PreparedLoop(std::shared_ptr<rtexec::Engine> engine) : engine_(std::move(engine)) {}

Technique PreparedLoop::technique() const noexcept {
  return engine_->choice().technique;
}

const std::string& PreparedLoop::technique_reason() const noexcept {
  return engine_->choice().reason;
}

std::span<std::byte> PreparedLoop::view(std::string_view name, Role role, ElementType type) const {
  return engine_->view(name, role, type);
}

RunningLoop PreparedLoop::start() {
  engine_->start();
  return RunningLoop(engine_);
}

PreparedLoop prepare(const LoopDescription& description) {
  rtexec::check_description(description);
  rtexec::Devices devices;
  for (const std::string& id : description.devices) {
    devices.push_back(device::open_device(id));
    if (devices.back()->info().api == device::Api::cuda) {
      fail("{}: loops run on OpenCL only; use the card's cl:N name from `tactus devices`", id);
    }
  }
  return PreparedLoop(std::make_shared<rtexec::Engine>(description, std::move(devices),
                                                       std::make_shared<SystemClock>()));
}

}  // namespace tactus
