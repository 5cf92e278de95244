#pragma once

#include <functional>

#include "core/device/device.hpp"
#include "rtexec/step/memory/elements.hpp"

namespace tactus::rtexec {

device::Range range_of(const KernelDescription& kernel);

/// A value argument as the bytes of its parameter's type.
Bytes encode_value(const ValueArgument& argument, const device::Parameter& parameter);

using Kernels = std::vector<std::unique_ptr<device::Kernel>>;

using BufferFinder = std::function<device::Buffer&(const std::string& name)>;

void bind_arguments(device::Kernel& kernel, const KernelDescription& description,
                    const BufferFinder& find);

/// The loop's buffers on one device, and a queue there. Its arguments must outlive it.
class Workspace {
 public:
  /// `ports` is the kind of memory for inputs and outputs; the rest is the device's own. Where the
  /// description names memory of the user's, that is taken.
  Workspace(device::Device& device, const LoopDescription& loop, device::MemoryKind ports);

  void bind(device::Kernel& kernel, const KernelDescription& description) const;
  void bind(device::Kernel& kernel, unsigned index, const Argument& argument,
            const device::Parameter& parameter) const;
  /// Sets each buffer to its entry of `contents`, and waits for that.
  void upload(const std::vector<Bytes>& contents);
  /// These wait too.
  void read(std::size_t index, std::span<std::byte> to) const;
  void write(std::size_t index, std::span<const std::byte> from) const;

  /// A port that a captured graph reaches on the host has none.
  device::Buffer& buffer(std::size_t index) const noexcept {
    return *buffers_[index];
  }

  device::Queue& queue() const noexcept {
    return *queue_;
  }

 private:
  BufferFinder finder() const;

  const LoopDescription& loop_;
  std::vector<std::unique_ptr<device::Buffer>> buffers_;
  // Last, so that it is finished before the buffers go.
  std::unique_ptr<device::Queue> queue_;
};

/// The user's own memory on the device.
std::unique_ptr<device::Buffer> adopt_device_memory(device::Device& device,
                                                    const LoopDescription& loop,
                                                    const BufferDescription& buffer);

std::unique_ptr<device::Queue> make_queue_for(device::Device& device, const LoopDescription& loop);

/// Sets the host's copy of every buffer to its initial values, leaving it where it is in memory.
void reset_contents(const LoopDescription& loop, std::vector<Bytes>& contents);

/// The places of the buffers that have `role`.
std::vector<std::size_t> buffers_with(const LoopDescription& loop, Role role);

}  // namespace tactus::rtexec
