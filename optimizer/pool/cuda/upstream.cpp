#include "optimizer/pool/cuda/upstream.hpp"

#include <algorithm>

#include "core/interpose/cuda/functions.hpp"

namespace tactus::optimizer {
namespace {

namespace functions = cuda::functions;

std::uint64_t allocate_device_block(const CudaDriver& driver, std::uint64_t bytes,
                                    const ObjectShape& /*shape*/) {
  cuda::DevicePointer start = 0;
  return driver.call<functions::cuMemAlloc_v2>(&start, bytes) == cuda::success ? start : 0;
}

cuda::Result free_device_block(const CudaDriver& driver, std::uint64_t start) {
  return driver.call<functions::cuMemFree_v2>(start);
}

std::uint64_t allocate_pinned_block(const CudaDriver& driver, std::uint64_t bytes,
                                    const ObjectShape& /*shape*/) {
  void* start = nullptr;
  const cuda::Result result =
      driver.call<functions::cuMemHostAlloc>(&start, bytes, cuda::portable_and_mapped);
  return result == cuda::success ? reinterpret_cast<std::uintptr_t>(start) : 0;
}

cuda::Result free_pinned_block(const CudaDriver& driver, std::uint64_t start) {
  return driver.call<functions::cuMemFreeHost>(reinterpret_cast<void*>(start));
}

std::uint64_t allocate_managed(const CudaDriver& driver, std::uint64_t bytes,
                               const ObjectShape& shape) {
  cuda::DevicePointer start = 0;
  const cuda::Result result = driver.call<functions::cuMemAllocManaged>(&start, bytes, shape.flags);
  return result == cuda::success ? start : 0;
}

std::uint64_t create_array(const CudaDriver& driver, std::uint64_t /*bytes*/,
                           const ObjectShape& shape) {
  const cuda::Array3dShape description{shape.width,
                                       shape.height,
                                       shape.depth,
                                       static_cast<int>(shape.format),
                                       static_cast<unsigned>(shape.channels),
                                       static_cast<unsigned>(shape.flags)};
  cuda::Opaque array = nullptr;
  const cuda::Result result = driver.call<functions::cuArray3DCreate_v2>(&array, &description);
  return result == cuda::success ? reinterpret_cast<std::uintptr_t>(array) : 0;
}

cuda::Result destroy_array(const CudaDriver& driver, std::uint64_t array) {
  return driver.call<functions::cuArrayDestroy>(reinterpret_cast<cuda::Opaque>(array));
}

constexpr std::array upstreams{
    Upstream{MemoryKind::device, allocate_device_block, free_device_block},
    Upstream{MemoryKind::pinned, allocate_pinned_block, free_pinned_block},
    Upstream{MemoryKind::managed, allocate_managed, free_device_block},
    Upstream{MemoryKind::array, create_array, destroy_array},
};

static_assert(std::ranges::all_of(memory_kinds,
                                  [](const MemoryTraits& traits) {
                                    const int wanted = traits.is_cuda && traits.has_pool() &&
                                                               !traits.outlives_context
                                                           ? 1
                                                           : 0;
                                    return std::ranges::count(upstreams, traits.kind,
                                                              &Upstream::kind) == wanted;
                                  }),
              "each of CUDA's kinds that has a pool in each context needs one upstream allocator");

}  // namespace

std::span<const Upstream> cuda_upstreams() {
  return upstreams;
}

}  // namespace tactus::optimizer
