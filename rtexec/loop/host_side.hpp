#pragma once

#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/timing/step_log.hpp"
#include "rtexec/step/work/executor.hpp"
#include "tactus/ports.hpp"

namespace tactus::rtexec {

/// StepResult::failed_call where it is the policy that has ended a run.
constexpr const char* stopped_by_policy = "meeting a deadline";

/// The moments of one step.
struct StepTimes {
  Nanoseconds release{0};
  /// When the host was there to act on the release.
  Nanoseconds noticed{0};
  Nanoseconds start{0};
  Nanoseconds end{0};
};

/// What the user sees of a step, and what the miss policy does to it. Where deadlines are enforced
/// the user's buffers are copies of the executor's, so that a late step cannot touch them. An input
/// in the user's own memory is never copied.
class HostSide {
 public:
  /// Both must outlive it. The executor has been reset. `end_step` leaves no step on the device, or
  /// throws.
  HostSide(const LoopDescription& loop, Executor& executor, std::function<void()> end_step);

  std::span<std::byte> view(std::string_view name, Role role, ElementType type);
  std::span<std::byte> fallback_view(std::string_view name, ElementType type);
  void set_fallback(std::function<void()> fallback);

  void* device_side(std::string_view name) const;
  void read_state(std::string_view name, ElementType type, std::span<std::byte> to);
  void write_state(std::string_view name, ElementType type, std::span<const std::byte> from);
  void reset_state();

  /// Throws if the policy lacks what it needs.
  void check_policy() const;
  void start_run() noexcept;
  void end_run() noexcept;

  const LoopDescription& loop() const noexcept {
    return loop_;
  }

  /// How long after its release a step gives up, or `never`.
  Nanoseconds patience() const noexcept {
    return patience_;
  }

  Nanoseconds give_up_time(Nanoseconds release) const noexcept {
    return patience_ == device::never ? device::never : release + patience_;
  }

  /// Just before a step is submitted.
  void send_inputs() noexcept;
  /// For a step that is done. It may be found too late all the same.
  StepResult deliver(const StepTimes& times) noexcept;
  StepResult give_up(const StepTimes& times) noexcept;
  /// For a step of a run that has failed. It is not counted.
  StepResult fail_with(device::Status failure) noexcept;

  LoopStatistics statistics() const;

  std::size_t take_samples(std::span<Sample> room) noexcept {
    return log_.take_samples(room);
  }

 private:
  struct Copy {
    std::size_t buffer = 0;
    std::span<std::byte> executors;
    std::span<std::byte> users;
    /// Empty unless the description has such values.
    Bytes fallback;
  };

  std::size_t state_index(std::string_view name, ElementType type, std::size_t bytes) const;
  void while_stopped(const std::function<void()>& access);
  Outputs apply_policy() noexcept;
  StepResult count(const StepTimes& times, Outputs outputs) noexcept;

  const LoopDescription& loop_;
  Executor& executor_;
  std::function<void()> end_step_;
  Nanoseconds deadline_;
  Nanoseconds patience_ = device::never;
  /// The user's side of each copy that has no memory of the user's own.
  std::vector<Bytes> own_memory_;
  std::vector<Copy> inputs_;
  std::vector<Copy> outputs_;
  std::function<void()> fallback_;
  bool is_running_ = false;
  std::uint64_t age_ = 0;
  Published<std::uint64_t> earlier_restarts_;
  StepLog log_;
};

}  // namespace tactus::rtexec
