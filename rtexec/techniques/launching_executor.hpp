#pragma once

#include "rtexec/step/work/executor.hpp"
#include "rtexec/step/work/launched_step.hpp"

namespace tactus::rtexec {

/// The part of an executor that follows from its step being a LaunchedStep.
class LaunchingExecutor : public Executor {
 public:
  LaunchingExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                    device::MemoryKind ports)
      : step_(device, loop, std::move(kernels), ports) {}

  std::span<std::byte> host_side(std::size_t buffer) final {
    return step_.host_side(buffer);
  }

  void* device_side(std::size_t buffer) const final {
    return step_.device_side(buffer);
  }

  void reset() final {
    step_.reset();
  }

  void reset_work() final {
    step_.reset_work();
  }

  void read(std::size_t buffer, std::span<std::byte> to) final {
    step_.workspace().read(buffer, to);
  }

  void write(std::size_t buffer, std::span<const std::byte> from) final {
    step_.workspace().write(buffer, from);
  }

 protected:
  device::Queue& queue() const noexcept {
    return step_.workspace().queue();
  }

  LaunchedStep step_;
};

}  // namespace tactus::rtexec
