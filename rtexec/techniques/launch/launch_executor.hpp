#pragma once

#include "rtexec/techniques/launching_executor.hpp"

namespace tactus::rtexec {

struct LaunchStyle {
  /// As for a LaunchedStep.
  device::MemoryKind ports = device::MemoryKind::device;
  bool is_recorded = false;
  /// Whether waits have a time limit.
  bool is_watched = false;
};

/// Launches the work in each step: the copy, pinned, zero-copy and graph techniques.
class LaunchExecutor final : public LaunchingExecutor {
 public:
  LaunchExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                 LaunchStyle style);

  device::Status submit() noexcept override;
  device::Progress await(Nanoseconds until) noexcept override;
  std::optional<Nanoseconds> device_time() noexcept override;
  void start() override;
  void stop() noexcept override;

  /// One for each kernel.
  std::span<const device::Launch> launches() const noexcept {
    return step_.launches();
  }

  /// Submits a part of a step, which `await` then waits for. Inputs go with the first part, and
  /// outputs come with the last. A recording and a callback are always submitted whole.
  device::Status submit_part(std::span<const device::Launch> part, bool is_first,
                             bool is_last) noexcept;

 private:
  device::Status submit_work(std::span<const device::Launch> part, bool watches) noexcept;
  device::Status download(device::Wait wait) noexcept;

  const LoopDescription& loop_;
  LaunchStyle style_;
  bool is_download_due_ = false;
  /// On the device, of the parts of this step before the latest.
  std::optional<Nanoseconds> earlier_time_;
  std::unique_ptr<device::Recording> recording_;
};

}  // namespace tactus::rtexec
