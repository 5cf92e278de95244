#pragma once

#include "core/device/opencl/api.hpp"

namespace tactus::device::opencl {

class OpenclQueue final : public Queue {
 public:
  OpenclQueue(cl_context context, cl_device_id device);
  ~OpenclQueue() override;

  Status write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept override;
  Status read(Buffer& from, std::size_t offset, std::span<std::byte> to,
              Wait wait) noexcept override;
  Status launch(Kernel& kernel, const Range& range) noexcept override;
  Status flush() noexcept override;
  Status finish() noexcept override;
  cl_command_queue handle() const noexcept;

 private:
  cl_command_queue handle_ = nullptr;
};

}  // namespace tactus::device::opencl
