#include "core/device/cuda/queue.hpp"

#include "core/device/cuda/memory.hpp"
#include "core/device/cuda/program.hpp"

namespace tactus::device::cuda {
namespace {

constexpr unsigned stream_non_blocking = 0x1;

// The driver would let a copy run on into a neighbour in the same pool.
bool is_inside(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  return offset <= buffer.size() && bytes <= buffer.size() - offset;
}

Pointer address_in(Buffer& buffer, std::size_t offset) {
  return static_cast<CudaBuffer&>(buffer).pointer() + offset;
}

}  // namespace

CudaQueue::CudaQueue(const Context& context) : context_(context) {
  const Current current(context_);
  check("cuStreamCreate", driver().create_stream(&handle_, stream_non_blocking));
}

CudaQueue::~CudaQueue() {
  const Current current(context_);
  // Commands in flight may still point at host memory that is about to go.
  driver().synchronise_stream(handle_);
  driver().destroy_stream(handle_);
}

Status CudaQueue::write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept {
  if (!is_inside(to, offset, from.size())) {
    return {"cuMemcpyHtoDAsync", "the copy goes outside the buffer"};
  }
  const Current current(context_);
  return status_of("cuMemcpyHtoDAsync", driver().copy_to_device(address_in(to, offset), from.data(),
                                                                from.size(), handle_));
}

Status CudaQueue::read(Buffer& from, std::size_t offset, std::span<std::byte> to,
                       Wait wait) noexcept {
  if (!is_inside(from, offset, to.size())) {
    return {"cuMemcpyDtoHAsync", "the copy goes outside the buffer"};
  }
  const Current current(context_);
  const Result code =
      driver().copy_to_host(to.data(), address_in(from, offset), to.size(), handle_);
  return code == success && wait == Wait::yes ? finish() : status_of("cuMemcpyDtoHAsync", code);
}

Status CudaQueue::launch(Kernel& kernel, const Range& range) noexcept {
  const Current current(context_);
  return static_cast<CudaKernel&>(kernel).launch(handle_, range);
}

Status CudaQueue::flush() noexcept {
  // On Linux the driver submits each command as it is given.
  return {};
}

Status CudaQueue::finish() noexcept {
  const Current current(context_);
  return status_of("cuStreamSynchronize", driver().synchronise_stream(handle_));
}

StreamHandle CudaQueue::handle() const noexcept {
  return handle_;
}

}  // namespace tactus::device::cuda
