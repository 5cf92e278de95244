#include "rtexec/loop/host_side.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {

HostSide::HostSide(const LoopDescription& loop, Executor& executor)
    : loop_(loop), executor_(executor), deadline_(deadline_of(loop)), log_(loop.sample_capacity) {
  if (!is_enforced(loop)) {
    return;
  }
  constexpr int default_reserves_in_a_deadline = 20;
  patience_ = deadline_ - loop.reserve.value_or(deadline_ / default_reserves_in_a_deadline);
  for (std::size_t index = 0; index < loop.buffers.size(); ++index) {
    BufferDescription buffer = loop.buffers[index];
    if (!is_port(buffer)) {
      continue;
    }
    Copy copy{index, executor.host_side(index), initial_contents(buffer)};
    if (!buffer.fallback.empty()) {
      buffer.initial = buffer.fallback;
      copy.fallback = initial_contents(buffer);
    }
    (buffer.role == Role::input ? inputs_ : outputs_).push_back(std::move(copy));
  }
}

std::span<std::byte> HostSide::view(std::string_view name, Role role, ElementType type) {
  const std::size_t index = buffer_index(loop_, name);
  const BufferDescription& buffer = loop_.buffers[index];
  if (buffer.role != role || !is_port(buffer)) {
    fail("buffer '{}' is not an {}", name, role == Role::input ? "input" : "output");
  }
  if (buffer.type != type) {
    fail("buffer '{}' holds {}, not {}", name, kernel_name_of(buffer.type), kernel_name_of(type));
  }
  std::vector<Copy>& copies = role == Role::input ? inputs_ : outputs_;
  const auto copy = std::ranges::find(copies, index, &Copy::buffer);
  return (copy != copies.end() ? std::span(copy->users) : executor_.host_side(index))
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
  return {.failed_call = failure.failed_call, .reason = failure.reason, .outputs = apply_policy()};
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
  log_.add({.release_delay = times.noticed - times.release,
            .latency = latency,
            .response = times.end - times.release,
            .outputs = outputs});
  return {.missed_deadline = outputs != Outputs::fresh, .latency = latency, .outputs = outputs};
}

LoopStatistics HostSide::statistics() const {
  LoopStatistics statistics = log_.statistics();
  statistics.restarts = executor_.restarts();
  return statistics;
}

}  // namespace tactus::rtexec
