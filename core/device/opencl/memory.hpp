#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

class OpenclBuffer : public Buffer {
 public:
  OpenclBuffer(cl_mem handle, std::size_t size, void* host = nullptr);

  std::size_t size() const noexcept override;
  std::byte* host() const noexcept override;
  cl_mem handle() const noexcept;

 protected:
  void release_handle() noexcept;

 private:
  Owned<cl_mem> handle_;
  std::size_t size_;
  std::byte* host_;
};

std::unique_ptr<Buffer> allocate_device_memory(cl_context context, std::size_t bytes);

/// The best memory that host and device can both address. `queue` must outlive the buffer.
std::unique_ptr<Buffer> allocate_shared_memory(const FoundDevice& device, cl_context context,
                                               cl_command_queue queue, std::size_t bytes);

}  // namespace tactus::device::opencl
