#include "optimizer/pool/cuda/upstream.hpp"

#include <algorithm>

#include "core/interpose/cuda/functions.hpp"

namespace tactus::optimizer {
namespace {

namespace functions = cuda::functions;

std::uint64_t allocate_device_block(const CudaDriver& driver, std::uint64_t bytes) {
  cuda::DevicePointer start = 0;
  return driver.call<functions::cuMemAlloc_v2>(&start, bytes) == cuda::success ? start : 0;
}

cuda::Result free_device_block(const CudaDriver& driver, std::uint64_t start) {
  return driver.call<functions::cuMemFree_v2>(start);
}

std::uint64_t allocate_pinned_block(const CudaDriver& driver, std::uint64_t bytes) {
  void* start = nullptr;
  const cuda::Result result =
      driver.call<functions::cuMemHostAlloc>(&start, bytes, cuda::portable_and_mapped);
  return result == cuda::success ? reinterpret_cast<std::uintptr_t>(start) : 0;
}

cuda::Result free_pinned_block(const CudaDriver& driver, std::uint64_t start) {
  return driver.call<functions::cuMemFreeHost>(reinterpret_cast<void*>(start));
}

constexpr std::array upstreams{
    Upstream{MemoryKind::device, allocate_device_block, free_device_block},
    Upstream{MemoryKind::pinned, allocate_pinned_block, free_pinned_block},
};

static_assert(std::ranges::all_of(memory_kinds,
                                  [](const MemoryTraits& traits) {
                                    const int wanted = traits.is_cuda && traits.has_pool() ? 1 : 0;
                                    return std::ranges::count(upstreams, traits.kind,
                                                              &Upstream::kind) == wanted;
                                  }),
              "each of CUDA's kinds that has a pool needs one upstream allocator");

}  // namespace

std::span<const Upstream> cuda_upstreams() {
  return upstreams;
}

}  // namespace tactus::optimizer
