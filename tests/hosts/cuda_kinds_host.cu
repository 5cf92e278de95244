// Managed and stream-ordered memory, arrays, and device memory that grows in place. Each scenario
// prints all that it sees. It needs a card; the test builds it with nvcc.

#include <cuda.h>

#include <array>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "tests/hosts/cuda_scenario.hpp"

namespace {

using host::check;
using host::new_stream;
using host::read_int;

constexpr std::size_t bytes = 1000;

__device__ void linger(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

// These read their inputs only after `cycles`, so that they are still in flight for a while.
__global__ void add_late(const int* in, int* total, long long cycles) {
  linger(cycles);
  atomicAdd(total, *in);
}

__global__ void add_pixel_late(cudaSurfaceObject_t in, int* total, long long cycles) {
  linger(cycles);
  atomicAdd(total, surf2Dread<int>(in, 0, 0));
}

__global__ void set(int* out, int value) {
  *out = value;
}

__global__ void set_pixel(cudaSurfaceObject_t out, int value) {
  surf2Dwrite(value, out, 0, 0);
}

/// A random program adds the value of each allocation that it frees, on the device and on the host.
class Sum {
 public:
  explicit Sum(unsigned seed) : random(seed) {
    check(cudaMalloc(&total, sizeof *total));
    check(cudaMemset(total, 0, sizeof *total));
    check(cudaDeviceSynchronize());
  }

  int next_value() {
    const int value = static_cast<int>(random() % 1000);
    expected_ += value;
    return value;
  }

  std::size_t next_size(std::size_t most) {
    return sizeof(int) * (1 + random() % (most >> random() % 12));
  }

  /// It stays on one for a while, so that waits are put off and then come due.
  cudaStream_t next_stream() {
    chosen_ = random() % 4 == 0 ? random() % streams_.size() : chosen_;
    return streams_[chosen_];
  }

  long long next_delay() {
    return static_cast<long long>(random() % 200000);
  }

  void verify() const {
    check(read_int(total) == expected_ ? 0 : -1);
  }

  std::mt19937 random;
  int* total = nullptr;

 private:
  std::array<cudaStream_t, 3> streams_{new_stream(), new_stream(), cudaStreamPerThread};
  std::size_t chosen_ = 0;
  int expected_ = 0;
};

// The host writes each at once, while kernels may be reading what has just been freed.
void random_managed() {
  Sum sum(1);
  std::vector<int*> live;
  for (int step = 0; step < 600; ++step) {
    if (live.size() < 1 + sum.random() % 3 && step < 590) {
      check(cudaMallocManaged(&live.emplace_back(), sum.next_size(1 << 16)));
      *live.back() = sum.next_value();
    } else if (!live.empty()) {
      add_late<<<1, 1, 0, sum.next_stream()>>>(live.front(), sum.total, sum.next_delay());
      check(cudaFree(live.front()));
      live.erase(live.begin());
    }
  }
  sum.verify();
  std::puts("right");
}

void managed_settings() {
  cudaStream_t stream = new_stream();
  const cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  for (const std::size_t size :
       {std::size_t{1} << 20, std::size_t{3} << 18, std::size_t{1} << 20}) {
    char* memory = nullptr;
    check(cudaMallocManaged(&memory, size));
    for (const cudaMemRangeAttribute key :
         {cudaMemRangeAttributeReadMostly, cudaMemRangeAttributePreferredLocation,
          cudaMemRangeAttributeAccessedBy}) {
      int value = 0;
      check(cudaMemRangeGetAttribute(&value, sizeof value, key, memory, size));
      std::printf("%d ", value);
    }
    for (const cudaMemoryAdvise advice :
         {cudaMemAdviseSetReadMostly, cudaMemAdviseSetPreferredLocation,
          cudaMemAdviseSetAccessedBy}) {
      check(cudaMemAdvise(memory, size, advice, device));
    }
    check(cudaMemPrefetchAsync(memory, size, device, 0, stream));
    CUdeviceptr start = 0;
    std::size_t length = 0;
    check(cuMemGetAddressRange(&start, &length, reinterpret_cast<CUdeviceptr>(memory + 9)));
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory));
    std::printf("size %zu type %d: ", length, attributes.type);
    for (const cudaError_t code :
         {cudaStreamAttachMemAsync(stream, memory, size - 1),
          cudaStreamAttachMemAsync(stream, memory + 512),
          cudaStreamAttachMemAsync(stream, memory, size), cudaMemset(memory, 0, size + 1),
          cudaFreeAsync(memory, stream), cudaFree(memory)}) {
      std::printf("%d ", code);
    }
    std::puts("");
  }
}

cudaMemPool_t new_pool(std::size_t most_bytes = 0) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  properties.maxSize = most_bytes;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

// Each is made on one stream, and read and freed on another that an event has ordered after it.
void random_in_stream_order(unsigned seed, cudaMemPool_t pool) {
  Sum sum(seed);
  std::vector<std::pair<int*, cudaEvent_t>> live;
  for (int step = 0; step < 3000; ++step) {
    cudaStream_t stream = sum.next_stream();
    if (live.size() < 1 + sum.random() % 4 && step < 2990) {
      auto& [memory, made] = live.emplace_back();
      const std::size_t size = sum.next_size(1 << 20);
      check(step % 2 == 0 ? cudaMallocAsync(&memory, size, stream)
                          : cudaMallocFromPoolAsync(&memory, size, pool, stream));
      set<<<1, 1, 0, stream>>>(memory, sum.next_value());
      check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
      check(cudaEventRecord(made, stream));
    } else if (!live.empty()) {
      const auto [memory, made] = live.front();
      check(cudaStreamWaitEvent(stream, made));
      check(cudaEventDestroy(made));
      add_late<<<1, 1, 0, stream>>>(memory, sum.total, sum.next_delay());
      check(cudaFreeAsync(memory, stream));
      live.erase(live.begin());
    }
  }
  sum.verify();
}

void random_stream_ordered() {
  cudaMemPool_t pool = new_pool();
  random_in_stream_order(1, pool);
  std::thread second(random_in_stream_order, 2, pool);
  random_in_stream_order(3, pool);
  second.join();
  std::puts("right");
}

std::uint64_t attribute_of(cudaMemPool_t pool, cudaMemPoolAttr key) {
  std::uint64_t value = 0;
  check(cudaMemPoolGetAttribute(pool, key, &value));
  return value;
}

void show_use(cudaMemPool_t pool) {
  const std::uint64_t used = attribute_of(pool, cudaMemPoolAttrUsedMemCurrent);
  std::printf("used %lu most %lu reserved %d\n", used,
              attribute_of(pool, cudaMemPoolAttrUsedMemHigh),
              attribute_of(pool, cudaMemPoolAttrReservedMemCurrent) >= used);
}

void describe_device_memory(void* memory, cudaMemPool_t pool) {
  const auto address = reinterpret_cast<CUdeviceptr>(memory);
  CUcontext context = nullptr;
  CUmemoryPool found = nullptr;
  std::size_t size = 0;
  check(cuPointerGetAttribute(&context, CU_POINTER_ATTRIBUTE_CONTEXT, address));
  check(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
  check(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address));
  unsigned synchronises = 1;
  check(cuPointerSetAttribute(&synchronises, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
  synchronises = 0;
  check(cuPointerGetAttribute(&synchronises, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address));
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory));
  std::printf("context %d pool %d size %zu synchronises %u type %d device %d\n", context != nullptr,
              found == pool, size, synchronises, attributes.type, attributes.device);
}

void stream_ordered_queries() {
  cudaStream_t stream = new_stream();
  cudaMemPool_t pool = new_pool();
  std::array<int*, 3> made{};
  check(cudaMallocFromPoolAsync(&made[0], bytes, pool, stream));
  check(cudaMallocFromPoolAsync(&made[1], 3 * bytes, pool, stream));
  check(cudaStreamSynchronize(stream));
  describe_device_memory(made[1], pool);
  show_use(pool);
  check(cudaFreeAsync(made[1], stream));
  check(cudaStreamSynchronize(stream));
  show_use(pool);
  std::uint64_t zero = 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero));
  show_use(pool);
  check(cudaMemPoolDestroy(pool));
  set<<<1, 1, 0, stream>>>(made[0], 4);
  std::printf("after its pool %d\n", read_int(made[0]));
  check(cudaFree(made[0]));
  std::printf("beyond the limit %d\n",
              cudaMallocFromPoolAsync(&made[2], std::size_t{1} << 28, new_pool(1 << 25), stream));
}

void capture_and_reset() {
  cudaStream_t stream = new_stream();
  int* total = nullptr;
  check(cudaMallocAsync(&total, bytes, stream));
  set<<<1, 1, 0, stream>>>(total, 1);
  int* inner = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&inner, bytes, stream));
  set<<<1, 1, 0, stream>>>(inner, 5);
  add_late<<<1, 1, 0, stream>>>(inner, total, 0);
  check(cudaFreeAsync(inner, stream));
  std::printf("free in a capture %d\n", cudaFreeAsync(total, stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&runnable, graph));
  check(cudaGraphLaunch(runnable, stream));
  check(cudaGraphLaunch(runnable, stream));
  check(cudaMallocAsync(&inner, bytes, stream));
  check(cudaFreeAsync(inner, stream));
  std::printf("%d\n", read_int(total));
  check(cudaDeviceReset());
  std::printf("%d\n", read_int(total));
  check(cudaFreeAsync(total, nullptr));
  check(cudaMallocAsync(&inner, bytes, new_stream()));
  std::printf("%d\n", cudaDeviceSynchronize());
}

void random_arrays() {
  Sum sum(1);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  std::vector<cudaSurfaceObject_t> surfaces;
  for (int step = 0; step < 300; ++step) {
    const std::size_t width = 16 << sum.random() % 3;
    cudaResourceDesc resource{cudaResourceTypeArray};
    cudaArray_t& array = resource.res.array.array;
    check(cudaMallocArray(&array, &format, width, 8, cudaArraySurfaceLoadStore));
    cudaExtent extent{};
    unsigned flags = 0;
    check(cudaArrayGetInfo(nullptr, &extent, &flags, array));
    check(extent.width == width && extent.height == 8 && flags == cudaArraySurfaceLoadStore ? 0
                                                                                            : -1);
    check(cudaCreateSurfaceObject(&surfaces.emplace_back(), &resource));
    cudaStream_t stream = sum.next_stream();
    set_pixel<<<1, 1, 0, stream>>>(surfaces.back(), sum.next_value());
    add_pixel_late<<<1, 1, 0, stream>>>(surfaces.back(), sum.total, sum.next_delay());
    check(cudaFreeArray(array));
  }
  sum.verify();
  std::puts("right");
}

// Blocks are given back while their last kernels may be in flight, and buffers span several.
void growing() {
  Sum sum(1);
  std::vector<int*> kept;
  for (std::size_t step = 1; step <= 60; ++step) {
    const std::size_t count = step * 100'000 + sum.random() % 1'000'000;
    int* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof *memory));
    std::vector<int> values(count, sum.next_value());
    check(cudaMemcpy(memory, values.data(), count * sizeof *memory, cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    if (step % 7 == 0) {
      check(cudaMalloc(&kept.emplace_back(), 300'000));
    }
    add_late<<<1, 1, 0, sum.next_stream()>>>(memory + count - 1, sum.total, 50 * sum.next_delay());
    check(cudaFree(memory));
  }
  sum.verify();
  describe_device_memory(kept.back(), nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  // Loading a kernel at its first launch would wait for the device, and hide a missing wait.
  ::setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  return host::run_scenario(argc, argv,
                            {{"random_managed", random_managed},
                             {"managed_settings", managed_settings},
                             {"random_stream_ordered", random_stream_ordered},
                             {"stream_ordered_queries", stream_ordered_queries},
                             {"capture_and_reset", capture_and_reset},
                             {"random_arrays", random_arrays},
                             {"growing", growing}});
}
