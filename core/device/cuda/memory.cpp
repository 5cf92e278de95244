#include "core/device/cuda/memory.hpp"

#include "core/base/fail.hpp"

namespace tactus::device::cuda {
namespace {

constexpr unsigned host_alloc_device_map = 0x2;
constexpr unsigned attach_global = 0x1;
constexpr unsigned pitched_element_bytes = 4;

// Asking for more can hang the whole card, and not only this process.
void check_managed_fits(std::size_t bytes) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check("cuMemGetInfo", driver().get_memory_info(&free_bytes, &total_bytes));
  if (bytes > free_bytes) {
    fail("{} bytes of managed memory is more than the card has free", bytes);
  }
}

}  // namespace

CudaBuffer::CudaBuffer(const Context& context, StreamHandle stream, Shape shape, MemoryKind kind)
    : context_(context), stream_(stream), kind_(kind), size_(shape.bytes()) {
  const Current current(context_);
  std::size_t pitch = 0;
  switch (kind) {
    case MemoryKind::device:
      check("cuMemAlloc", driver().allocate(&pointer_, size_));
      break;
    case MemoryKind::shared:
    case MemoryKind::pinned:
      allocate_in_host_memory();
      break;
    case MemoryKind::managed:
      check_managed_fits(size_);
      check("cuMemAllocManaged", driver().allocate_managed(&pointer_, size_, attach_global));
      break;
    case MemoryKind::stream_ordered:
      if (driver().allocate_in_stream == nullptr) {
        fail("this CUDA driver has no stream-ordered memory");
      }
      check("cuMemAllocAsync", driver().allocate_in_stream(&pointer_, size_, stream_));
      // Other streams may use it only once this one has reached the allocation.
      driver().synchronise_stream(stream_);
      break;
    case MemoryKind::pitched:
      check("cuMemAllocPitch", driver().allocate_pitched(&pointer_, &pitch, shape.row_bytes,
                                                         shape.rows, pitched_element_bytes));
      size_ = pitch * shape.rows;
      break;
    default:
      fail("CUDA does not have that kind of memory");
  }
}

void CudaBuffer::allocate_in_host_memory() {
  check("cuMemHostAlloc", driver().allocate_host(&host_, size_, host_alloc_device_map));
  const Result code = driver().get_device_pointer(&pointer_, host_, 0);
  if (code != success) {
    driver().free_host(host_);
    check("cuMemHostGetDevicePointer", code);
  }
}

CudaBuffer::~CudaBuffer() {
  const Current current(context_);
  if (host_ != nullptr) {
    driver().free_host(host_);
  } else if (kind_ == MemoryKind::stream_ordered) {
    // The other frees wait for commands in flight by themselves.
    driver().synchronise_context();
    driver().free_in_stream(pointer_, stream_);
    // The driver gives memory back only at a synchronisation.
    driver().synchronise_stream(stream_);
  } else {
    driver().free(pointer_);
  }
}

std::size_t CudaBuffer::size() const noexcept {
  return size_;
}

std::byte* CudaBuffer::host() const noexcept {
  return static_cast<std::byte*>(host_);
}

void* CudaBuffer::native() const noexcept {
  return reinterpret_cast<void*>(pointer_);
}

void CudaBuffer::commit() {
  if (kind_ == MemoryKind::managed && !committed_) {
    const Current current(context_);
    check("cuMemsetD8Async", driver().fill(pointer_, 0, size_, stream_));
    check("cuStreamSynchronize", driver().synchronise_stream(stream_));
  }
  committed_ = true;
}

}  // namespace tactus::device::cuda
