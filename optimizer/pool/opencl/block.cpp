#include "optimizer/pool/opencl/block.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/arithmetic.hpp"
#include "core/device/opencl/query.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::query;
using opencl::Dispatch;

std::uint64_t page_bytes() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

std::optional<Backing> choose_backing(const Services& services, cl_command_queue queue,
                                      bool is_cpu) {
  if (services.forced_backing) {
    return services.forced_backing;
  }
  const Dispatch& next = services.next;
  auto* const device = query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  const auto get = next.clGetDeviceInfo;
  const cl_bitfield svm =
      next.clSVMAlloc == nullptr ? 0 : query<cl_bitfield>(get, device, CL_DEVICE_SVM_CAPABILITIES);
  if (is_cpu && (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0) {
    return Backing::host;
  }
  if (query<cl_uint>(get, device, CL_DEVICE_VENDOR_ID) == device::opencl::nvidia_vendor_id) {
    return svm != 0 ? std::optional(Backing::svm) : std::nullopt;
  }
  return is_cpu ? std::nullopt : std::optional(Backing::sub_buffers);
}

std::shared_ptr<Block> Block::take(Services& services, cl_context context,
                                   Shared<cl_command_queue> queue, std::uint64_t bytes,
                                   Backing backing) {
  auto block = std::make_shared<Block>(services, context, std::move(queue), bytes, backing);
  if (!block->allocate()) {
    return nullptr;
  }
  services.ledger.block_taken(bytes);
  block->counted_ = true;
  return block;
}

Block::Block(Services& services, cl_context context, Shared<cl_command_queue> queue,
             std::uint64_t bytes, Backing backing)
    : services_(services),
      context_(context),
      queue_(std::move(queue)),
      bytes_(bytes),
      backing_(backing) {}

Block::~Block() {
  const Dispatch& next = services_.next;
  if (start_ != nullptr) {
    next.clSVMFree(context_, start_);
  }
  if (memory_ != nullptr) {
    next.clReleaseMemObject(memory_);
  }
  if (counted_) {
    services_.ledger.block_returned(bytes_);
  }
}

bool Block::allocate() {
  const Dispatch& next = services_.next;
  if (backing_ == Backing::sub_buffers) {
    // A lazy driver finds out only at a buffer's first use that it has no room. Let that be now.
    const cl_uchar zero = 0;
    memory_ = next.clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes_, nullptr, nullptr);
    return memory_ != nullptr &&
           next.clEnqueueWriteBuffer(queue_.get(), memory_, CL_TRUE, 0, sizeof zero, &zero, 0,
                                     nullptr, nullptr) == CL_SUCCESS &&
           next.clFinish(queue_.get()) == CL_SUCCESS;
  }
  const cl_svm_mem_flags grain = backing_ == Backing::host ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
  start_ = static_cast<std::byte*>(next.clSVMAlloc(context_, CL_MEM_READ_WRITE | grain, bytes_, 0));
  if (host() != nullptr) {
    advise_huge_pages();
  }
  return start_ != nullptr;
}

// Memory that is kept and reused repays huge pages: one fault and one TLB entry in place of 512.
void Block::advise_huge_pages() const {
  const std::uint64_t page = page_bytes();
  const auto start = reinterpret_cast<std::uintptr_t>(start_);
  const std::uint64_t lead = round_up(start, page) - start;
  if (bytes_ >= lead + 2 * mib) {
    ::madvise(start_ + lead, (bytes_ - lead) / page * page, MADV_HUGEPAGE);
  }
}

void Block::prefault() const {
  const std::uint64_t page = page_bytes();
  for (std::uint64_t offset = 0; host() != nullptr && offset < bytes_; offset += page) {
    start_[offset] = std::byte{0};
  }
}

cl_mem Block::make_view(cl_mem_flags flags, std::uint64_t offset, std::uint64_t size) const {
  const Dispatch& next = services_.next;
  if (backing_ == Backing::sub_buffers) {
    const cl_buffer_region region{offset, size};
    return next.clCreateSubBuffer(memory_, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
  }
  cl_mem view =
      next.clCreateBuffer(context_, flags | CL_MEM_USE_HOST_PTR, size, start_ + offset, nullptr);
  // OpenCL promises to share SVM from an allocation's start only. Elsewhere a driver might take
  // the address for plain host memory, and make a copy.
  if (view != nullptr && backing_ == Backing::svm && !services_.forced_backing &&
      query<cl_bool>(next.clGetMemObjectInfo, view, CL_MEM_USES_SVM_POINTER) == CL_FALSE) {
    next.clReleaseMemObject(view);
    return nullptr;
  }
  return view;
}

}  // namespace tactus::optimizer
