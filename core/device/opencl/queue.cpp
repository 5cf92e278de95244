#include "core/device/opencl/queue.hpp"

#include "core/device/opencl/memory.hpp"
#include "core/device/opencl/program.hpp"

namespace tactus::device::opencl {

OpenclQueue::OpenclQueue(cl_context context, cl_device_id device) {
  cl_int code = CL_SUCCESS;
  handle_ = api().clCreateCommandQueue(context, device, 0, &code);
  check("clCreateCommandQueue", code);
}

OpenclQueue::~OpenclQueue() {
  // Commands in flight may still point at host memory that is about to go.
  api().clFinish(handle_);
  api().clReleaseCommandQueue(handle_);
}

Status OpenclQueue::write(Buffer& to, std::size_t offset,
                          std::span<const std::byte> from) noexcept {
  cl_mem memory = static_cast<OpenclBuffer&>(to).handle();
  return status_of("clEnqueueWriteBuffer",
                   api().clEnqueueWriteBuffer(handle_, memory, CL_FALSE, offset, from.size(),
                                              from.data(), 0, nullptr, nullptr));
}

Status OpenclQueue::read(Buffer& from, std::size_t offset, std::span<std::byte> to,
                         Wait wait) noexcept {
  cl_mem memory = static_cast<OpenclBuffer&>(from).handle();
  const cl_bool blocking = wait == Wait::yes ? CL_TRUE : CL_FALSE;
  return status_of("clEnqueueReadBuffer",
                   api().clEnqueueReadBuffer(handle_, memory, blocking, offset, to.size(),
                                             to.data(), 0, nullptr, nullptr));
}

Status OpenclQueue::launch(Kernel& kernel, const Range& range) noexcept {
  const std::size_t* const local = range.local[0] == 0 ? nullptr : range.local.data();
  return status_of("clEnqueueNDRangeKernel",
                   api().clEnqueueNDRangeKernel(
                       handle_, static_cast<OpenclKernel&>(kernel).handle(), range.dimensions,
                       range.offset.data(), range.global.data(), local, 0, nullptr, nullptr));
}

Status OpenclQueue::flush() noexcept {
  return status_of("clFlush", api().clFlush(handle_));
}

Status OpenclQueue::finish() noexcept {
  return status_of("clFinish", api().clFinish(handle_));
}

cl_command_queue OpenclQueue::handle() const noexcept {
  return handle_;
}

}  // namespace tactus::device::opencl
