#pragma once

#include "rtexec/step/work/executor.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

struct LaunchStyle {
  /// Where the host has the inputs and outputs: `device` stands for ordinary memory and copies,
  /// `pinned` for locked pages and copies, and `shared` for no copies.
  device::MemoryKind ports = device::MemoryKind::device;
  bool is_recorded = false;
  /// Whether waits have a time limit.
  bool is_watched = false;
};

/// Launches the kernels in each step: the copy, pinned, zero-copy and graph techniques.
class LaunchExecutor final : public Executor {
 public:
  LaunchExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                 LaunchStyle style);

  std::span<std::byte> host_side(std::size_t buffer) override;
  void reset() override;
  device::Status submit() noexcept override;
  device::Progress await(Nanoseconds until) noexcept override;
  void start() override;
  void stop() noexcept override;

  /// One for each kernel.
  std::span<const device::Launch> launches() const noexcept {
    return launches_;
  }

  /// Submits a part of a step, which `await` then waits for. Inputs go with the first part, and
  /// outputs come with the last. Not for a recorded step.
  device::Status submit_part(std::span<const device::Launch> part, bool is_first,
                             bool is_last) noexcept;

 private:
  device::Status download(device::Wait wait) noexcept;

  const LoopDescription& loop_;
  LaunchStyle style_;
  std::vector<Bytes> contents_;
  /// By the buffer's place; null where it has none.
  std::vector<std::unique_ptr<device::Buffer>> pinned_;
  Kernels kernels_;
  std::vector<device::Launch> launches_;
  std::vector<std::size_t> uploads_;
  std::vector<std::size_t> downloads_;
  bool is_download_due_ = false;
  Workspace workspace_;
  std::unique_ptr<device::Recording> recording_;
};

}  // namespace tactus::rtexec
