#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

class OpenclBuffer : public Buffer {
 public:
  OpenclBuffer(cl_mem handle, std::size_t size, void* host = nullptr);

  std::size_t size() const noexcept override;
  std::byte* host() const noexcept override;
  void* native() const noexcept override;
  cl_mem handle() const noexcept;
  virtual cl_int bind(cl_kernel kernel, unsigned index) const;

 protected:
  void release_handle() noexcept;

 private:
  Owned<cl_mem> handle_;
  std::size_t size_;
  std::byte* host_;
};

/// Two-dimensional, in the one format that every device with images has: four 8-bit channels.
class Image final : public OpenclBuffer {
 public:
  static constexpr std::size_t pixel_bytes = 4;

  Image(cl_context context, Shape shape);
};

/// Coarse-grained shared virtual memory. Kernels can take it; a queue cannot copy it.
class SvmRegion final : public OpenclBuffer {
 public:
  SvmRegion(cl_context context, std::size_t bytes);
  ~SvmRegion() override;

  cl_int bind(cl_kernel kernel, unsigned index) const override;
  void* address() const noexcept;

 private:
  cl_context context_;
  void* address_;
};

std::unique_ptr<Buffer> allocate_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes);

/// The best memory that host and device can both address. `queue` must outlive the buffer.
std::unique_ptr<Buffer> allocate_shared_memory(const FoundDevice& device, cl_context context,
                                               cl_command_queue queue, std::size_t bytes);

/// `queue` must outlive the buffer.
std::unique_ptr<Buffer> allocate_pinned_memory(cl_context context, cl_command_queue queue,
                                               std::size_t bytes);

std::unique_ptr<Buffer> adopt_buffer(cl_context context, cl_mem handle, std::size_t bytes);

/// Throws unless the driver is known to work on that very memory, with no copy of its own.
std::unique_ptr<Buffer> share_host_memory(const FoundDevice& device, cl_context context,
                                          std::span<std::byte> memory);

}  // namespace tactus::device::opencl
