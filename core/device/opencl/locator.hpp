#pragma once

#include <map>

#include "core/device/opencl/memory.hpp"
#include "core/device/opencl/queue.hpp"

namespace tactus::device::opencl {

/// Uses a buffer, and finds where it is. OpenCL has no call for that.
class Locator {
 public:
  Locator(Device& device, OpenclQueue& queue) : device_(device), queue_(queue) {}

  void prepare(MemoryKind kind);
  std::optional<std::uint64_t> locate(OpenclBuffer& buffer);

 private:
  bool maps_buffers() const;
  std::uint64_t map(OpenclBuffer& buffer, bool is_image);
  std::uint64_t run(Kernel& kernel, OpenclBuffer& buffer);

  Device& device_;
  OpenclQueue& queue_;
  // Made on first use: a loop needs none of them.
  std::unique_ptr<Buffer> answer_;
  // One for each kind: NVIDIA fails a launch whose argument was SVM before and is a buffer now.
  std::map<MemoryKind, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace tactus::device::opencl
