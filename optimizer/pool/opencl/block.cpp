#include "optimizer/pool/opencl/block.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "core/base/arithmetic.hpp"
#include "core/base/whole_message.hpp"
#include "core/device/opencl/listing.hpp"
#include "core/interpose/opencl/shapes.hpp"
#include "optimizer/pool/opencl/flags.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::query;
using opencl::Dispatch;

std::uint64_t page_bytes() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

/// What is wrong with the device's sub-buffers, or `sub_buffers_pass`.
std::string ask_about_sub_buffers(const PoolChannel& channel, const std::string& identity) {
  std::string request = identity + '\0';
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    request.append(*entry).push_back('\0');
  }
  const std::span<const char> socket = channel.read(channel.socket);
  const std::string answer = ask_over_socket({socket.begin(), socket.end()}, request);
  return answer.empty() ? "its sub-buffers could not be tested" : answer;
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
  const std::string identity = device::opencl::identity_of(next, device);
  const auto refuse = [&](const std::string& fault) {
    services.ledger.counters().reasons_to_pass.add("the pool cannot divide memory on " + identity +
                                                   ": " + fault);
    return std::nullopt;
  };
  // OpenCL leaves buffers over overlapping host memory undefined. PoCL is known not to cache them.
  auto* const platform = query<cl_platform_id>(get, device, CL_DEVICE_PLATFORM);
  if (is_cpu && device::opencl::query_text(next.clGetPlatformInfo, platform, CL_PLATFORM_NAME) ==
                    "Portable Computing Language") {
    return (svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0 ? std::optional(Backing::host)
                                                        : refuse("it has no fine-grained SVM");
  }
  if (query<cl_uint>(get, device, CL_DEVICE_VENDOR_ID) == device::opencl::nvidia_vendor_id) {
    return Backing::kept_sub_buffers;
  }
  const std::string verdict = ask_about_sub_buffers(services.ledger.channel(), identity);
  return verdict == sub_buffers_pass ? std::optional(Backing::sub_buffers) : refuse(verdict);
}

std::unique_ptr<Block> Block::take(Services& services, cl_context context,
                                   Shared<cl_command_queue> queue, const BlockRequest& request) {
  auto block = std::make_unique<Block>(services, context, std::move(queue), request);
  return block->allocate() ? std::move(block) : nullptr;
}

Block::Block(Services& services, cl_context context, Shared<cl_command_queue> queue,
             const BlockRequest& request)
    : services_(services), context_(context), queue_(std::move(queue)), request_(request) {
  if (request.kind == MemoryKind::image || request.backing == Backing::kept_sub_buffers) {
    spares_ = std::make_shared<SpareViews>();
  }
}

Block::~Block() {
  const Dispatch& next = services_.next;
  if (start_ != nullptr) {
    next.clSVMFree(context_, start_);
  }
  // The last first: NVIDIA's driver crashes in other orders.
  for (auto view = kept_.rbegin(); view != kept_.rend(); ++view) {
    next.clReleaseMemObject(*view);
  }
  if (memory_ != nullptr) {
    next.clReleaseMemObject(memory_);
  }
}

bool Block::allocate() {
  if (kind() == MemoryKind::image) {
    return allocate_image();
  }
  if (has_sub_buffers()) {
    return allocate_buffer();
  }
  const bool is_the_programs = kind() == MemoryKind::svm;
  const cl_svm_mem_flags flags =
      is_the_programs ? request_.shape.flags : CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
  start_ = static_cast<std::byte*>(
      services_.next.clSVMAlloc(context_, flags, request_.bytes, request_.shape.alignment));
  if (start_ != nullptr && !is_the_programs) {
    advise_huge_pages();
  }
  return start_ != nullptr;
}

bool Block::allocate_buffer() {
  const Dispatch& next = services_.next;
  const cl_mem_flags access = request_.backing == Backing::sub_buffers ? 0 : CL_MEM_READ_WRITE;
  const cl_mem_flags place = kind() == MemoryKind::host_pointer ? CL_MEM_ALLOC_HOST_PTR : 0;
  memory_ = next.clCreateBuffer(context_, access | place, request_.bytes, nullptr, nullptr);
  // A lazy driver finds out only at a buffer's first use that it has no room. Let that be now.
  const cl_uchar zero = 0;
  return memory_ != nullptr &&
         write(queue_.get(), {.size = sizeof zero, .memory = memory_}, &zero) == CL_SUCCESS &&
         next.clFinish(queue_.get()) == CL_SUCCESS;
}

bool Block::allocate_image() {
  const ObjectShape& shape = request_.shape;
  const cl_image_format format{static_cast<cl_channel_order>(shape.channels),
                               static_cast<cl_channel_type>(shape.format)};
  const cl_image_desc description{static_cast<cl_mem_object_type>(shape.type), shape.width,
                                  shape.height, shape.depth, shape.layers};
  // A plan is a file, and its size is what a write reads from the host.
  const auto described = opencl::describe_image(shape.flags, &format, &description, nullptr);
  if (!described || described->size_bytes != request_.bytes) {
    return false;
  }
  memory_ =
      services_.next.clCreateImage(context_, shape.flags, &format, &description, nullptr, nullptr);
  spares_->add({.size = request_.bytes, .memory = memory_});
  return memory_ != nullptr;
}

cl_int Block::write(cl_command_queue queue, const View& target, const void* contents,
                    std::span<const cl_event> waits, cl_event* written) const {
  const cl_bool blocks = written == nullptr ? CL_TRUE : CL_FALSE;
  const cl_event* const wait_list = waits.empty() ? nullptr : waits.data();
  if (kind() != MemoryKind::image) {
    return services_.next.clEnqueueWriteBuffer(queue, target.memory, blocks, 0, target.size,
                                               contents, waits.size(), wait_list, written);
  }
  const ObjectShape& shape = request_.shape;
  std::array<std::size_t, 3> region{shape.width, 1, 1};
  std::size_t dimensions = 1;
  for (const std::uint64_t side : {shape.height, shape.depth + shape.layers}) {
    if (side != 0) {
      region.at(dimensions++) = side;
    }
  }
  const std::array<std::size_t, 3> origin{};
  return services_.next.clEnqueueWriteImage(queue, target.memory, blocks, origin.data(),
                                            region.data(), 0, 0, contents, waits.size(), wait_list,
                                            written);
}

// Memory that is kept and reused repays huge pages: one fault and one TLB entry in place of 512.
void Block::advise_huge_pages() const {
  const std::uint64_t page = page_bytes();
  const auto start = reinterpret_cast<std::uintptr_t>(start_);
  const std::uint64_t lead = round_up(start, page) - start;
  if (request_.bytes >= lead + 2 * mib) {
    ::madvise(start_ + lead, (request_.bytes - lead) / page * page, MADV_HUGEPAGE);
  }
}

void Block::prefault() const {
  if (kind() == MemoryKind::image && host_may_write(request_.shape.flags)) {
    write(queue_.get(), {.memory = memory_}, std::vector<std::byte>(request_.bytes).data());
    services_.next.clFinish(queue_.get());
  }
  // The host may touch coarse-grained memory only while it is mapped.
  if (kind() == MemoryKind::svm && (request_.shape.flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0) {
    return;
  }
  const std::uint64_t page = page_bytes();
  for (std::uint64_t offset = 0; host() != nullptr && offset < request_.bytes; offset += page) {
    start_[offset] = std::byte{0};
  }
}

View Block::make_view(View wanted, cl_int* code) {
  const Dispatch& next = services_.next;
  if (kind() == MemoryKind::image) {
    View whole{.size = request_.bytes};
    const std::lock_guard lock(services_.mutex);
    whole.memory = spares_->take(whole);
    return whole;
  }
  if (!has_sub_buffers()) {
    wanted.memory = next.clCreateBuffer(context_, wanted.flags | CL_MEM_USE_HOST_PTR, wanted.size,
                                        start_ + wanted.offset, code);
    return wanted;
  }
  if (spares_) {
    const std::lock_guard lock(services_.mutex);
    wanted.memory = spares_->take(wanted);
    // A caller that wants a code has no other way to get its buffer.
    if (wanted.memory != nullptr || (spares_->is_full() && code == nullptr)) {
      return wanted;
    }
  }
  std::optional<OwnAllocations> own;
  if (spares_) {
    own.emplace();
  }
  const cl_buffer_region region{wanted.offset, wanted.size};
  wanted.memory =
      next.clCreateSubBuffer(memory_, wanted.flags, CL_BUFFER_CREATE_TYPE_REGION, &region, code);
  if (spares_ && wanted.memory != nullptr) {
    const std::lock_guard lock(services_.mutex);
    kept_.push_back(wanted.memory);
  }
  return wanted;
}

void Block::drop_view(const View& view) {
  if (spares_) {
    const std::lock_guard lock(services_.mutex);
    spares_->add(view);
  } else {
    services_.next.clReleaseMemObject(view.memory);
  }
}

}  // namespace tactus::optimizer
