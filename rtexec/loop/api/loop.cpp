#include "tactus/loop.hpp"

#include "core/base/fail.hpp"
#include "rtexec/loop/api/samples_file.hpp"
#include "rtexec/loop/engine.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"
#include "rtexec/loop/techniques.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus {

std::string_view name_of(Technique technique) noexcept {
  return rtexec::technique_names[static_cast<std::size_t>(technique)];
}

Ports::Ports(std::shared_ptr<rtexec::HostSide> host) : host_(std::move(host)) {}

std::span<std::byte> Ports::bytes(std::string_view name, Role role, ElementType type) const {
  return host_->view(name, role, type);
}

std::span<std::byte> Ports::fallback_bytes(std::string_view name, ElementType type) {
  return host_->fallback_view(name, type);
}

void* Ports::device_side(std::string_view name) const {
  return host_->device_side(name);
}

void Ports::read_state_bytes(std::string_view name, ElementType type, std::span<std::byte> to) {
  host_->read_state(name, type, to);
}

void Ports::write_state_bytes(std::string_view name, ElementType type,
                              std::span<const std::byte> from) {
  host_->write_state(name, type, from);
}

void Ports::reset_state() {
  host_->reset_state();
}

void Ports::set_fallback(std::function<void()> fallback) {
  host_->set_fallback(std::move(fallback));
}

LoopStatistics Ports::statistics() const {
  return host_->statistics();
}

std::size_t Ports::take_samples(std::span<Sample> room) noexcept {
  return host_->take_samples(room);
}

void Ports::save_samples(const std::string& path) {
  if (host_->loop().sample_capacity == 0) {
    fail("the loop keeps no samples; give it a 'sample_capacity'");
  }
  rtexec::SamplesFile(path, *this, rtexec::deadline_of(host_->loop())).finish();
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

StepResult RunningLoop::step_at(std::chrono::steady_clock::time_point arrival) noexcept {
  return engine_->step_at(arrival.time_since_epoch());
}

void RunningLoop::resynchronise() noexcept {
  engine_->resynchronise();
}

const std::vector<std::string>& RunningLoop::refusals() const noexcept {
  return engine_->refusals();
}

LoopStatistics RunningLoop::statistics() const {
  return engine_->host().statistics();
}

PreparedLoop::PreparedLoop(std::shared_ptr<rtexec::Engine> engine)
    : Ports({engine, &engine->host()}), engine_(std::move(engine)) {}

Technique PreparedLoop::technique() const noexcept {
  return engine_->choice().technique;
}

const std::string& PreparedLoop::technique_reason() const noexcept {
  return engine_->choice().reason;
}

RunningLoop PreparedLoop::start() {
  engine_->start();
  return RunningLoop(engine_);
}

LoopDescription load_loop(const std::string& path) {
  return rtexec::read_loop_spec(rtexec::open_spec(path), path).loop;
}

PreparedLoop prepare(const LoopDescription& description) {
  return PreparedLoop(rtexec::make_engine(description));
}

}  // namespace tactus
