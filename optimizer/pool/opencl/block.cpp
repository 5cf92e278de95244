#include "optimizer/pool/opencl/block.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/arithmetic.hpp"

namespace tactus::optimizer {

std::shared_ptr<Block> Block::take(Services& services, cl_context context,
                                   Shared<cl_command_queue> queue, std::uint64_t bytes,
                                   bool on_host) {
  cl_mem memory = services.next.clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
  if (memory == nullptr) {
    return nullptr;
  }
  auto block = std::make_shared<Block>(services, std::move(queue), memory, bytes);
  // A lazy driver finds out only at the first use that it has no room. Let that be now.
  if (!(on_host ? block->map() : block->commit())) {
    return nullptr;
  }
  services.ledger.block_taken(bytes);
  block->counted_ = true;
  return block;
}

Block::Block(Services& services, Shared<cl_command_queue> queue, cl_mem memory, std::uint64_t bytes)
    : services_(services), queue_(std::move(queue)), memory_(memory), bytes_(bytes) {}

Block::~Block() {
  const opencl::Dispatch& next = services_.next;
  if (host_ != nullptr) {
    next.clEnqueueUnmapMemObject(queue_.get(), memory_, host_, 0, nullptr, nullptr);
    next.clFinish(queue_.get());
  }
  next.clReleaseMemObject(memory_);
  if (counted_) {
    services_.ledger.block_returned(bytes_);
  }
}

bool Block::map() {
  host_ = static_cast<std::byte*>(
      services_.next.clEnqueueMapBuffer(queue_.get(), memory_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                        0, bytes_, 0, nullptr, nullptr, nullptr));
  if (host_ == nullptr) {
    return false;
  }
  // Memory that is kept and reused repays huge pages: one fault and one TLB entry in place of 512.
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  const auto start = reinterpret_cast<std::uintptr_t>(host_);
  const std::uint64_t lead = round_up(start, page) - start;
  if (bytes_ >= lead + 2 * mib) {
    ::madvise(host_ + lead, (bytes_ - lead) / page * page, MADV_HUGEPAGE);
  }
  return true;
}

bool Block::commit() const {
  const cl_uchar zero = 0;
  return services_.next.clEnqueueWriteBuffer(queue_.get(), memory_, CL_TRUE, 0, sizeof zero, &zero,
                                             0, nullptr, nullptr) == CL_SUCCESS;
}

void Block::prefault() const {
  if (host_ == nullptr) {
    return;
  }
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  for (std::uint64_t offset = 0; offset < bytes_; offset += page) {
    host_[offset] = std::byte{0};
  }
}

cl_mem Block::make_view(cl_context context, cl_mem_flags flags, std::uint64_t offset,
                        std::uint64_t size) const {
  if (host_ != nullptr) {
    return services_.next.clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, host_ + offset,
                                         nullptr);
  }
  const cl_buffer_region region{offset, size};
  return services_.next.clCreateSubBuffer(memory_, flags, CL_BUFFER_CREATE_TYPE_REGION, &region,
                                          nullptr);
}

}  // namespace tactus::optimizer
