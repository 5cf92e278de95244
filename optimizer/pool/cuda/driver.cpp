#include "optimizer/pool/cuda/driver.hpp"

namespace tactus::optimizer {
namespace {

using cuda::ask;
using cuda::Meaning;
using cuda::Result;
using cuda::success;

constexpr cuda::Entry allocate_device{"cuMemAlloc", Meaning::allocate_device, -1};
constexpr cuda::Entry allocate_pinned{"cuMemHostAlloc", Meaning::allocate_pinned, -1};
constexpr cuda::Entry free_device{"cuMemFree", Meaning::free_device, -1};
constexpr cuda::Entry free_pinned{"cuMemFreeHost", Meaning::free_pinned, -1};

}  // namespace

CudaDriver::CudaDriver(cuda::FindFunction find, cuda::Stage* const* below)
    : find_(find),
      below_(below),
      push_context_(reinterpret_cast<Result (*)(Handle)>(find("cuCtxPushCurrent_v2"))),
      pop_context_(reinterpret_cast<Result (*)(Handle*)>(find("cuCtxPopCurrent_v2"))),
      synchronise_(reinterpret_cast<Result (*)()>(find("cuCtxSynchronize"))),
      record_(reinterpret_cast<Result (*)(Handle, Handle)>(find("cuEventRecord"))) {}

Result CudaDriver::call(const cuda::Entry& entry, const char* symbol,
                        const cuda::Words& words) const {
  auto* const real = reinterpret_cast<cuda::Function*>(find_(symbol));
  return real == nullptr ? cuda::error_not_supported
                         : cuda::Call{entry, real, false, words, below_}.forward();
}

std::uint64_t CudaDriver::allocate(MemoryKind memory, std::uint64_t bytes) const {
  std::uint64_t start = 0;
  const auto destination = reinterpret_cast<cuda::Word>(&start);
  const Result result = memory == MemoryKind::device
                            ? call(allocate_device, "cuMemAlloc_v2", {destination, bytes})
                            : call(allocate_pinned, "cuMemHostAlloc",
                                   {destination, bytes, cuda::portable_and_mapped});
  return result == success ? start : 0;
}

Result CudaDriver::free(MemoryKind memory, std::uint64_t start) const {
  return memory == MemoryKind::device ? call(free_device, "cuMemFree_v2", {start})
                                      : call(free_pinned, "cuMemFreeHost", {start});
}

template <typename Work>
Result CudaDriver::within(Handle context, Work work) const {
  if (const Result pushed = push_context_(context); pushed != success) {
    return pushed;
  }
  const Result result = work();
  pop_context_(&context);
  return result;
}

Result CudaDriver::wait_for(Handle context) const {
  return within(context, synchronise_);
}

Result CudaDriver::wait_as_free_does(Handle context) const {
  return within(context, [&] {
    const std::uint64_t start = allocate(MemoryKind::device, 1);
    return start != 0 ? free(MemoryKind::device, start) : synchronise_();
  });
}

bool CudaDriver::record(Handle& event, Handle stream) const {
  constexpr unsigned without_timing = 2;
  if (event == nullptr && ask(find_, "cuEventCreate", &event, without_timing) != success) {
    return false;
  }
  const bool is_own = stream == cuda::own_stream_name();
  return record_(event, is_own ? reinterpret_cast<Handle>(cuda::per_thread_stream) : stream) ==
         success;
}

void CudaDriver::wait_for_event(Handle event) const {
  ask(find_, "cuEventSynchronize", event);
}

void CudaDriver::fill(std::uint64_t start, std::uint64_t bytes, unsigned char value) const {
  ask(find_, "cuMemsetD8_v2", start, value, bytes);
  ask(find_, "cuStreamSynchronize", nullptr);
}

int CudaDriver::attribute(int key) const {
  int device = 0;
  int value = 0;
  ask(find_, "cuCtxGetDevice", &device);
  ask(find_, "cuDeviceGetAttribute", &value, key, device);
  return value;
}

bool CudaDriver::is_managed(std::uint64_t address) const {
  constexpr int is_managed_key = 8;
  unsigned value = 0;
  ask(find_, "cuPointerGetAttribute", &value, is_managed_key, address);
  return value != 0;
}

}  // namespace tactus::optimizer
