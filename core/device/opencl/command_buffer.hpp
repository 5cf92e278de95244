#pragma once

// cl_khr_command_buffer. Khronos's headers hide it as provisional, so it is declared here.

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

class CommandBuffer final : public Recording {
 public:
  /// Throws if the device lacks the extension.
  CommandBuffer(const FoundDevice& device, cl_command_queue queue,
                std::span<const Launch> launches);

  Status enqueue(cl_event* event) const noexcept;

 private:
  using Handle = struct OpaqueCommandBuffer*;

  Owned<Handle> handle_{nullptr, nullptr};
  cl_int (*enqueue_)(cl_uint, cl_command_queue*, Handle, cl_uint, const cl_event*,
                     cl_event*) = nullptr;
};

}  // namespace tactus::device::opencl
