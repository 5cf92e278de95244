#include "rtexec/loop/host_side.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

HostSide::HostSide(const LoopDescription& loop, Executor& executor, std::function<void()> end_step)
    : loop_(loop),
      executor_(executor),
      end_step_(std::move(end_step)),
      deadline_(deadline_of(loop)),
      log_(loop.sample_capacity) {
  if (!is_enforced(loop)) {
    return;
  }
  constexpr int default_reserves_in_a_deadline = 20;
  patience_ = deadline_ - loop.reserve.value_or(deadline_ / default_reserves_in_a_deadline);
  for (std::size_t index = 0; index < loop.buffers.size(); ++index) {
    const BufferDescription& buffer = loop.buffers[index];
    if (!is_port(buffer) || executors_host_memory(loop, buffer) != nullptr) {
      continue;
    }
    const std::size_t bytes = data_bytes(buffer);
    auto* const users = buffer.memory.host != nullptr
                            ? static_cast<std::byte*>(buffer.memory.host)
                            : own_memory_.emplace_back(initial_contents(buffer)).data();
    Copy copy{index, executor.host_side(index).first(bytes), {users, bytes}};
    if (!buffer.fallback.empty()) {
      copy.fallback =
          initial_contents({buffer.name, buffer.role, buffer.count, buffer.type, buffer.fallback});
      copy.fallback.resize(bytes);
    }
    (buffer.role == Role::input ? inputs_ : outputs_).push_back(std::move(copy));
  }
}

std::span<std::byte> HostSide::view(std::string_view name, Role role, ElementType type) {
  const std::size_t index = buffer_index(loop_, name);
  const BufferDescription& buffer = loop_.buffers[index];
  if (buffer.memory.stays_on_device) {
    fail("buffer '{}' stays on the device, so the host has no side of it", name);
  }
  if (buffer.role != role || !is_port(buffer)) {
    fail("buffer '{}' is not an {}", name, role == Role::input ? "input" : "output");
  }
  check_type(buffer, type);
  std::vector<Copy>& copies = role == Role::input ? inputs_ : outputs_;
  const auto copy = std::ranges::find(copies, index, &Copy::buffer);
  return (copy != copies.end() ? copy->users : executor_.host_side(index))
      .first(data_bytes(buffer));
}

std::span<std::byte> HostSide::fallback_view(std::string_view name, ElementType type) {
  if (loop_.on_miss != MissPolicy::fallback) {
    fail("the host writes outputs only where 'on_miss' is 'fallback'");
  }
  return view(name, Role::output, type);
}

void HostSide::set_fallback(std::function<void()> fallback) {
  if (loop_.on_miss != MissPolicy::fallback) {
    fail("a fallback is called only where 'on_miss' is 'fallback'");
  }
  if (is_running_) {
    fail("the fallback cannot be set while the loop runs");
  }
  fallback_ = std::move(fallback);
}

void* HostSide::device_side(std::string_view name) const {
  void* const memory = executor_.device_side(buffer_index(loop_, name));
  if (memory == nullptr) {
    fail("buffer '{}' has no one place on a device, under this technique or in this graph", name);
  }
  return memory;
}

std::size_t HostSide::state_index(std::string_view name, ElementType type,
                                  std::size_t bytes) const {
  const std::size_t index = buffer_index(loop_, name);
  const BufferDescription& buffer = loop_.buffers[index];
  if (buffer.role != Role::state && buffer.role != Role::constant) {
    fail("buffer '{}' is neither state nor a constant", name);
  }
  check_type(buffer, type);
  if (bytes != data_bytes(buffer)) {
    fail("buffer '{}' has {} elements, not {}", name, buffer.count, bytes / size_of(type));
  }
  return index;
}

// A kernel that polls is in front of any copy, and a resident one has the state in local memory.
void HostSide::while_stopped(const std::function<void()>& access) {
  end_step_();
  if (!is_running_) {
    access();
    return;
  }
  executor_.stop();
  try {
    access();
  } catch (const Error&) {
    executor_.start();
    throw;
  }
  executor_.start();
}

void HostSide::read_state(std::string_view name, ElementType type, std::span<std::byte> to) {
  const std::size_t index = state_index(name, type, to.size());
  while_stopped([&] { executor_.read(index, to); });
}

void HostSide::write_state(std::string_view name, ElementType type,
                           std::span<const std::byte> from) {
  const std::size_t index = state_index(name, type, from.size());
  while_stopped([&] { executor_.write(index, from); });
}

void HostSide::reset_state() {
  if (!may_run_trials(loop_)) {
    fail("the work has state of its own, and no 'reset'");
  }
  while_stopped([&] {
    for (const std::size_t index : buffers_with(loop_, Role::state)) {
      const BufferDescription& buffer = loop_.buffers[index];
      const Bytes initial = initial_contents(buffer);
      executor_.write(index, std::span(initial).first(data_bytes(buffer)));
    }
    executor_.reset_work();
  });
}

void HostSide::check_policy() const {
  for (const Copy& output : outputs_) {
    if (loop_.on_miss == MissPolicy::fallback && !fallback_ && output.fallback.empty()) {
      fail("'on_miss' is 'fallback', but output '{}' has no fallback values and no function is set",
           loop_.buffers[output.buffer].name);
    }
  }
}

void HostSide::start_run() noexcept {
  log_.start_run();
  earlier_restarts_.set(executor_.restarts());
  is_running_ = true;
}

void HostSide::end_run() noexcept {
  is_running_ = false;
}

void HostSide::send_inputs() noexcept {
  for (const Copy& input : inputs_) {
    std::ranges::copy(input.users, input.executors.begin());
  }
}

StepResult HostSide::deliver(const StepTimes& times) noexcept {
  const bool is_late = deadline_.count() > 0 && times.end - times.release > deadline_;
  if (is_late && is_enforced(loop_)) {
    return give_up(times);
  }
  for (Copy& output : outputs_) {
    std::ranges::copy(output.executors, output.users.begin());
  }
  return count(times, is_late ? Outputs::late : Outputs::fresh);
}

StepResult HostSide::give_up(const StepTimes& times) noexcept {
  StepResult result = count(times, apply_policy());
  if (loop_.on_miss == MissPolicy::stop) {
    result.failed_call = stopped_by_policy;
    result.reason = "a step was late, and the policy is to stop";
  }
  return result;
}

StepResult HostSide::fail_with(device::Status failure) noexcept {
  return {.failed_call = failure.failed_call,
          .reason = failure.reason,
          .outputs = apply_policy(),
          .age = ++age_};
}

Outputs HostSide::apply_policy() noexcept {
  if (loop_.on_miss != MissPolicy::fallback) {
    return loop_.on_miss == MissPolicy::hold ? Outputs::held : Outputs::none;
  }
  for (Copy& output : outputs_) {
    std::ranges::copy(output.fallback, output.users.begin());
  }
  if (fallback_) {
    fallback_();
  }
  return Outputs::fallback;
}

StepResult HostSide::count(const StepTimes& times, Outputs outputs) noexcept {
  const Nanoseconds latency = times.end - times.start;
  const bool is_result = outputs == Outputs::fresh || outputs == Outputs::late;
  age_ = is_result ? 0 : age_ + 1;
  log_.add({.release_delay = times.noticed - times.release,
            .latency = latency,
            .response = times.end - times.release,
            .outputs = outputs,
            .device_time = is_result ? executor_.device_time() : std::nullopt});
  return {.missed_deadline = outputs != Outputs::fresh,
          .latency = latency,
          .outputs = outputs,
          .age = age_};
}

LoopStatistics HostSide::statistics() const {
  LoopStatistics statistics = log_.statistics();
  const std::uint64_t earlier = earlier_restarts_.get();
  statistics.restarts = executor_.restarts() - earlier;
  return statistics;
}

}  // namespace tactus::rtexec
