#pragma once

#include <deque>
#include <thread>

#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/timing/counter.hpp"
#include "rtexec/techniques/choice.hpp"
#include "rtexec/techniques/scheduled/step_plan.hpp"

namespace tactus::rtexec {

/// A job's kernel, with no arguments set yet.
struct JobLaunch {
  const KernelDescription* description = nullptr;
  std::unique_ptr<device::Kernel> kernel;
  device::Range range;
};

/// Runs a planned step, with a queue and a thread for each lane. The loop and the devices must
/// outlive it.
class LaneExecutor final : public Executor {
 public:
  LaneExecutor(const LoopDescription& loop, const Devices& devices, StepPlan plan,
               std::vector<JobLaunch> launches);
  ~LaneExecutor() override;

  std::span<std::byte> host_side(std::size_t buffer) override;
  void reset() override;
  void read(std::size_t buffer, std::span<std::byte> to) override;
  void write(std::size_t buffer, std::span<const std::byte> from) override;
  std::optional<Nanoseconds> device_time() noexcept override;
  device::Status submit() noexcept override;
  device::Progress await(Nanoseconds until) noexcept override;
  void stop() noexcept override;

  /// Runs a step in which every launch is waited for, and gives each job's start and end.
  std::vector<std::pair<Nanoseconds, Nanoseconds>> time_jobs();

 private:
  struct Worker {
    std::unique_ptr<device::Queue> queue;
    device::Status status;
    /// Its actions that the device has been given, and those that are complete, over all steps.
    Counter given;
    Counter done;
    std::thread thread;
  };

  void allocate(const Devices& devices);
  void end_threads() noexcept;
  device::Buffer& memory_of(std::size_t device, std::size_t buffer) const noexcept;
  /// Of some lane of that device, if the device has the buffer. Otherwise null.
  device::Queue* queue_for(std::size_t device, std::size_t buffer) const;
  void work(std::size_t lane) noexcept;
  void run_lane(std::size_t lane, std::uint32_t earlier_steps) noexcept;
  device::Status perform(const Lane& lane, const Action& action, device::Queue& queue) noexcept;
  std::uint32_t count_at(Action::Wait place, std::uint32_t earlier_steps) const noexcept;

  const LoopDescription& loop_;
  StepPlan plan_;
  std::vector<JobLaunch> launches_;
  /// By device and slot.
  std::vector<std::vector<std::unique_ptr<device::Buffer>>> slots_;
  /// By buffer: the host's copy, for those that pass through it or that no device has. It is pinned
  /// if a card copies it.
  std::vector<std::span<std::byte>> on_host_;
  std::vector<Bytes> ordinary_;
  std::vector<std::unique_ptr<device::Buffer>> pinned_;
  std::deque<Worker> workers_;
  /// None where a device shares the host's cores, since it would take time from its kernels.
  Nanoseconds spin_{0};
  std::uint32_t steps_ = 0;
  /// Empty unless a step is being timed.
  std::vector<std::pair<Nanoseconds, Nanoseconds>> times_;
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> is_ending_{false};
  Counter released_;
  Counter lanes_ended_;
};

}  // namespace tactus::rtexec
