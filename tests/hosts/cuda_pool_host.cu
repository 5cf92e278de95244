// Ways for a CUDA program to tell a pooled buffer from a real one. Each prints all that it sees.
// It needs a card; the test builds it with nvcc.

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "tests/hosts/cuda_scenario.hpp"

namespace {

using host::check;
using host::new_stream;
using host::read_int;

constexpr std::size_t bytes = 1000;
constexpr long long slow = 20'000'000;

// Reads its input only after `cycles`, so that it is still in flight for a while.
__global__ void add_late(const int* in, int* out, long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
  *out += *in;
}

__global__ void set(int* out, int value) {
  *out = value;
}

// Gives up after a few seconds.
__global__ void await_host(const volatile int* flag, int* was_released) {
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < 200 * slow) {
  }
  *was_released = *flag;
}

int* make(int value, cudaStream_t stream = nullptr, std::size_t size = bytes) {
  int* buffer = nullptr;
  check(cudaMalloc(&buffer, size));
  set<<<1, 1, 0, stream>>>(buffer, value);
  return buffer;
}

int* make_pinned(int value) {
  int* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  *memory = value;
  return memory;
}

/// Frees a one that a slow kernel has yet to add to `out`, with `between` queued after that kernel.
void free_in_flight(cudaStream_t stream, int* out, auto between) {
  int* const one = make(1, stream);
  add_late<<<1, 1, 0, stream>>>(one, out, slow);
  between();
  check(cudaFree(one));
}

void relies_on_the_wait() {
  cudaStream_t stream = new_stream();
  cudaStream_t other = new_stream();
  int* const total = make(0, stream);
  const auto nothing = [] {};
  free_in_flight(stream, total, nothing);
  make(7, other);
  std::printf("other stream %d\n", read_int(total));

  free_in_flight(stream, total, nothing);
  std::thread([] { make(7, cudaStreamPerThread); }).join();
  std::printf("other thread %d\n", read_int(total));

  cudaEvent_t done = nullptr;
  check(cudaEventCreate(&done));
  free_in_flight(stream, total, [&] { check(cudaEventRecord(done, stream)); });
  std::printf("event %d\n", cudaEventQuery(done));

  int* const pinned = make_pinned(0);
  free_in_flight(stream, total, [&] {
    check(cudaMemcpyAsync(pinned, total, sizeof(int), cudaMemcpyDefault, stream));
  });
  std::printf("download %d\n", *pinned);

  int* const copy = make(0, stream);
  free_in_flight(stream, total, [&] {
    check(cudaMemcpyAsync(copy, pinned, sizeof(int), cudaMemcpyDefault, stream));
  });
  *pinned = 0;
  std::printf("upload %d\n", read_int(copy));

  free_in_flight(stream, total, [&] {
    check(cudaLaunchHostFunc(
        stream, [](void* flag) { *static_cast<int*>(flag) = 5; }, pinned));
  });
  std::printf("host function %d\n", *pinned);

  free_in_flight(stream, pinned, nothing);
  std::printf("mapped %d\n", *pinned);
}

// In a build of its own, because the variable alone makes every free wait.
#ifdef WITH_MANAGED_VARIABLE
__managed__ int managed_variable;

__global__ void set_managed_late(const int* in) {
  const long long start = clock64();
  while (clock64() - start < slow) {
  }
  managed_variable = *in;
}

void managed_variable_written() {
  int* const three = make(3);
  set_managed_late<<<1, 1>>>(three);
  check(cudaFree(three));
  std::printf("%d\n", managed_variable);
}
#endif

// A wait that was put off must not come to include the work that followed the free.
void later_kernel_awaits_host() {
  cudaStream_t stream = new_stream();
  int* const flag = make_pinned(0);
  int* const result = make(0, stream);
  free_in_flight(stream, result, [] {});
  await_host<<<1, 1, 0, stream>>>(flag, result);
  std::printf("%d\n", cudaStreamQuery(stream));
  *flag = 9;
  std::printf("%d\n", read_int(result));
}

void describe(void* buffer, std::size_t size) {
  const auto start = reinterpret_cast<CUdeviceptr>(buffer);
  CUdeviceptr found = start;
  std::size_t length = 0;
  for (const std::size_t offset : {std::size_t{10}, size}) {
    const int code = cuMemGetAddressRange(&found, &length, start + offset);
    std::printf("range %d %llu %zu\n", code, code == 0 ? found - start : 0, length);
  }
  std::array keys{CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, 2> values{&found, &length};
  check(cuPointerGetAttributes(keys.size(), keys.data(), values.data(), start + 1));
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, buffer));
  std::printf("%llu %zu type %d aligned %llu\n", found - start, length, attributes.type,
              start % 512);
}

void queries() {
  int* const first = make(0);
  int* const buffer = make(0);
  int* const pinned = make_pinned(0);
  describe(buffer, bytes);
  describe(pinned, bytes);
  std::array<unsigned long long, 2> ids{};
  check(cuPointerGetAttribute(&ids[0], CU_POINTER_ATTRIBUTE_BUFFER_ID,
                              reinterpret_cast<CUdeviceptr>(first)));
  check(cuPointerGetAttribute(&ids[1], CU_POINTER_ATTRIBUTE_BUFFER_ID,
                              reinterpret_cast<CUdeviceptr>(buffer)));
  for (unsigned asked = 0; asked < 8; ++asked) {
    void* flagged = nullptr;
    unsigned flags = 0;
    check(cudaHostAlloc(&flagged, bytes, asked));
    check(cudaHostGetFlags(&flags, flagged));
    check(cudaFreeHost(flagged));
    std::printf("flags %u ", flags);
  }
  void* pitched = nullptr;
  std::size_t pitch = 0;
  check(cudaMallocPitch(&pitched, &pitch, 513, 3));
  std::printf("same id %d pitch %zu\n", ids[0] == ids[1], pitch);
  std::vector<char> more(2 * bytes);
  void* none = nullptr;
  for (const cudaError_t code :
       {cudaMemcpy(first, more.data(), bytes + 1, cudaMemcpyDefault),
        cudaMemset(first, 0, bytes + 1), cudaFree(buffer + 2), cudaFreeHost(buffer),
        cudaFree(pinned), cudaFree(buffer), cudaFree(buffer), cudaFree(nullptr),
        cudaMalloc(&none, 0), cudaMalloc(&none, std::size_t{1} << 50),
        cudaFreeAsync(pitched, nullptr)}) {
    std::printf("%d ", code);
  }
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, buffer));
  std::printf("freed type %d\n", attributes.type);
}

void capture_and_reset() {
  for (int round = 0; round < 2; ++round) {
    cudaStream_t stream = new_stream();
    int* const total = make(0, stream);
    int* const two = make(2, stream);
    int* const spare = make(0, stream);
    free_in_flight(stream, total, [] {});
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    add_late<<<1, 1, 0, stream>>>(two, total, 0);
    check(cudaFree(spare));
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&runnable, graph));
    check(cudaGraphLaunch(runnable, stream));
    std::printf("%d\n", read_int(total));
    check(cudaDeviceReset());
  }
}

void shares_with_a_child() {
  std::array<int, 2> ends{};
  check(::pipe(ends.data()));
  cudaIpcMemHandle_t handle{};
  if (::fork() == 0) {
    ::close(ends[1]);
    check(::read(ends[0], &handle, sizeof handle) == sizeof handle ? 0 : -1);
    void* shared = nullptr;
    check(cudaIpcOpenMemHandle(&shared, handle, cudaIpcMemLazyEnablePeerAccess));
    std::printf("%d\n", read_int(static_cast<int*>(shared)));
    std::exit(0);
  }
  make(1);
  int* const shared = make(42, nullptr, 2 * bytes);
  check(cudaDeviceSynchronize());
  check(cudaIpcGetMemHandle(&handle, shared));
  check(::write(ends[1], &handle, sizeof handle) == sizeof handle ? 0 : -1);
  ::wait(nullptr);
  // A child that comes after CUDA has started must be refused by the driver, not served by a pool.
  if (::fork() == 0) {
    void* buffer = nullptr;
    ::_exit(cudaMalloc(&buffer, bytes) == cudaSuccess ? 0 : 1);
  }
  int status = 0;
  ::wait(&status);
  std::printf("%d\n", status);
}

// It stays on one stream for a while, so that waits are put off and then come due.
void random_thread(unsigned seed, int& result) {
  constexpr std::array<std::size_t, 5> sizes{4, 1000, 70000, 900000, 5000000};
  std::mt19937 random(seed);
  const std::array streams{new_stream(), new_stream(), cudaStreamPerThread};
  std::array<int*, streams.size()> totals{};
  std::array<std::vector<int*>, streams.size()> live;
  for (std::size_t chosen = 0; chosen < streams.size(); ++chosen) {
    totals[chosen] = make(0, streams[chosen]);
  }
  std::size_t chosen = 0;
  for (int step = 0; step < 3000; ++step) {
    chosen = random() % 8 == 0 ? random() % streams.size() : chosen;
    if (live[chosen].size() < 1 + random() % 3) {
      const std::size_t size = sizes[random() % sizes.size()];
      live[chosen].push_back(make(static_cast<int>(random() % 1000), streams[chosen], size));
      continue;
    }
    add_late<<<1, 1, 0, streams[chosen]>>>(live[chosen].back(), totals[chosen], random() % 100000);
    check(cudaFree(live[chosen].back()));
    live[chosen].pop_back();
  }
  for (const int* total : totals) {
    result = result * 7 + read_int(total);
  }
}

void random_programs() {
  std::array<int, 3> results{};
  random_thread(1, results[0]);
  std::thread second(random_thread, 2, std::ref(results[1]));
  random_thread(3, results[2]);
  second.join();
  std::printf("%d %d %d\n", results[0], results[1], results[2]);
}

// Before Hopper, kernels do not overlap in this way, and these two calls do not exist.
__global__ void set_late_with_overlap(int* out, int value) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  const long long start = clock64();
  while (clock64() - start < slow) {
  }
  *out = value;
}

__global__ void set_early(int* out, int value) {
  *out = value;
  __threadfence();
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

void overlapped_launch() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  int* const first = make(0, stream);
  set_late_with_overlap<<<1, 1, 0, stream>>>(first, 1);
  check(cudaFree(first));
  int* second = nullptr;
  check(cudaMalloc(&second, bytes));
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t settings{1, 1, 0, stream, &overlap, 1};
  check(cudaLaunchKernelEx(&settings, set_early, second, 2));
  std::printf("%d\n", read_int(second));
}

void pool_in_host_memory() {
  int* const in = make(42);
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeHostNuma, 0};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties));
  const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  check(cudaMemPoolSetAccess(pool, &access, 1));
  int* out = nullptr;
  check(cudaMallocFromPoolAsync(&out, sizeof *out, pool, nullptr));
  check(cudaDeviceSynchronize());
  *out = 0;
  add_late<<<1, 1>>>(in, out, slow);
  check(cudaFree(in));
  std::printf("%d\n", *static_cast<volatile int*>(out));
}

}  // namespace

int main(int argc, char** argv) {
  // Loading a kernel at its first launch would wait for the device, and hide a missing wait.
  ::setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  return host::run_scenario(argc, argv,
                            {{"relies_on_the_wait", relies_on_the_wait},
#ifdef WITH_MANAGED_VARIABLE
                             {"managed_variable_written", managed_variable_written},
#endif
                             {"later_kernel_awaits_host", later_kernel_awaits_host},
                             {"overlapped_launch", overlapped_launch},
                             {"pool_in_host_memory", pool_in_host_memory},
                             {"queries", queries},
                             {"capture_and_reset", capture_and_reset},
                             {"shares_with_a_child", shares_with_a_child},
                             {"random_programs", random_programs}});
}
