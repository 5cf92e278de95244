// One program for each part of a card's memory, and for each way to need a stack. Usage:
// cuda_memory_host SCENARIO. It prints what its kernels have worked out.
//
// WITH_MALLOC, WITH_ALLOCA and WITH_DATA add code that bears on every kernel of the module.

#include <alloca.h>

#include <cassert>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>

namespace {

constexpr std::size_t mib = 1 << 20;
int* values = nullptr;

void check(cudaError_t code) {
  if (code != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorName(code));
    std::exit(1);
  }
}

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  return stream;
}

/// Long enough for another process to see the peak.
void linger() {
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}

void run_captured(const std::function<void(cudaStream_t)>& enqueue) {
  cudaStream_t stream = make_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue(stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph));
  check(cudaGraphLaunch(ready, stream));
}

}  // namespace

__global__ void add_one(int* out) {
  out[0] += 1;
}

template <int Count>
__global__ void with_arrays(int* out) {
  volatile int local[Count];
  for (int index = 0; index < Count; ++index) {
    local[index] = index + out[1];
  }
  out[0] = local[(out[1] + 7) % Count];
}

__device__ __noinline__ int descend(int depth, const int* in) {
  volatile int local[4];
  local[depth % 4] = depth;
  return depth == 0 ? 0 : descend(depth - 1, in) * 3 % 1001 + local[depth % 4] + in[1];
}

__global__ void recurse(int* out, int depth) {
  out[0] = descend(depth, out);
}

__device__ __noinline__ int from_eight(int depth, const int* in) {
  return descend(depth + 8, in);
}

__device__ int (*descents[])(int, const int*) = {descend, from_eight};

__global__ void call_indirectly(int* out) {
  out[0] = descents[out[1] + 1](0, out);
}

__global__ void print_and_assert(int* out, int expected) {
  printf("printed %d\n", out[1]);
  assert(out[1] == expected);
}

#ifdef WITH_MALLOC
__global__ void use_heap(int* out) {
  auto* const memory = static_cast<volatile int*>(malloc(sizeof(int)));
  *memory = 5;
  out[0] = *memory;
}
#endif

#ifdef WITH_ALLOCA
__global__ void use_alloca(int* out, int count) {
  auto* const local = static_cast<volatile int*>(alloca(count * sizeof(int)));
  for (int index = 0; index < count; ++index) {
    local[index] = index;
  }
  out[0] = local[out[1] + count - 1];
}
#endif

#ifdef WITH_DATA
__device__ char table[100 * mib];

__global__ void use_table(int* out) {
  out[0] = ++table[out[1]];
}
#endif

namespace {

void allocate_each(int count, std::size_t bytes) {
  for (int index = 0; index < count; ++index) {
    allocate(bytes);  // site: each
  }
}

void leave_holes() {
  for (int index = 0; index < 100; ++index) {
    void* const freed = allocate(900'000);
    allocate(1000);
    allocate(900'000);
    check(cudaFree(freed));
  }
}

void make_arrays() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
  for (const int rows : {2160, 1081, 129}) {
    cudaArray_t array = nullptr;
    check(cudaMallocArray(&array, &format, 3841, rows));  // site: array
  }
}

void keep_a_reserve() {
  cudaMemPool_t pool = nullptr;
  std::uint64_t threshold = UINT64_MAX;
  void* memory = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  check(cudaMallocAsync(&memory, 300 * mib, nullptr));
  check(cudaFreeAsync(memory, nullptr));
  allocate(10 * mib);
}

void allocate_in_a_graph(cudaStream_t stream) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, 200 * mib, stream));
  for (int index = 0; index < 2000; ++index) {
    add_one<<<1, 1, 0, stream>>>(values);
  }
  check(cudaFreeAsync(memory, stream));
}

void regrow_the_pool() {
  for (int step = 0; step < 2; ++step) {
    void* memory = nullptr;
    allocate(step * 500 * mib);
    check(cudaMallocAsync(&memory, 1000 * mib, nullptr));
    check(cudaFreeAsync(memory, nullptr));
    check(cudaStreamSynchronize(nullptr));
  }
}

void beside_a_capture(const std::function<void(cudaStream_t)>& launch) {
  cudaStream_t other = nullptr;
  check(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  check(cudaDeviceSynchronize());
  run_captured([&](cudaStream_t stream) {
    add_one<<<1, 1, 0, stream>>>(values + 2);
    launch(other);
    check(cudaGetLastError());
  });
}

void double_the_limit() {
  std::size_t limit = 0;
  check(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  check(cudaDeviceSetLimit(cudaLimitStackSize, 2 * limit));
  recurse<<<1, 1>>>(values, 20);
}

void recurse_in_a_node() {
  int depth = 10;
  void* arguments[] = {&values, &depth};
  cudaKernelNodeParams kernel{};
  kernel.func = reinterpret_cast<void*>(recurse);
  kernel.gridDim = 1;
  kernel.blockDim = 1;
  kernel.kernelParams = arguments;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphCreate(&graph, 0));
  check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
  check(cudaGraphInstantiate(&ready, graph));
  check(cudaGraphLaunch(ready, nullptr));
}

void start() {
  values = static_cast<int*>(allocate(3 * sizeof(int)));
  check(cudaMemset(values, 0, 2 * sizeof(int)));
  add_one<<<1, 1>>>(values);
}

const std::map<std::string, std::function<void()>> scenarios{
    {"context", [] {}},
    {"buffers", [] { allocate_each(4, 100 * mib); }},
    {"rounding", [] { allocate_each(100, 2 * mib + 1); }},
    {"pool_slack", leave_holes},
    {"kernel_stacks", [] { with_arrays<2048><<<1, 32>>>(values); }},  // site: large stack
    {"arrays", make_arrays},
    {"stream_ordered_reserve", keep_a_reserve},
    {"graphs", [] { run_captured(allocate_in_a_graph); }},
    {"streams",
     [] {
       for (int index = 0; index < 128; ++index) {
         make_stream();
       }
     }},
    {"pinned",
     [] {
       void* memory = nullptr;
       check(cudaMallocHost(&memory, 200 * mib));
     }},
    {"short_peak", [] { check(cudaFree(allocate(1000 * mib))); }},
    {"pool_regrows", regrow_the_pool},
    {"recursion_beside_a_capture",
     [] { beside_a_capture([](cudaStream_t other) { recurse<<<1, 1, 0, other>>>(values, 10); }); }},
    {"growth_beside_a_capture",
     [] {
       beside_a_capture([](cudaStream_t other) { with_arrays<100><<<1, 1, 0, other>>>(values); });
     }},
    {"small_stack", [] { with_arrays<100><<<1, 32>>>(values); }},
    {"recursion", [] { recurse<<<1, 1>>>(values, 10); }},
    {"captured_recursion",
     [] { run_captured([](cudaStream_t stream) { recurse<<<1, 1, 0, stream>>>(values, 10); }); }},
    {"recursion_in_a_node", recurse_in_a_node},
    {"recursion_after_reset",
     [] {
       check(cudaDeviceReset());
       start();
       recurse<<<1, 1>>>(values, 10);
     }},
    {"indirect_call", [] { call_indirectly<<<1, 1>>>(values); }},
    {"own_limit", double_the_limit},
    {"printf", [] { print_and_assert<<<1, 1>>>(values, 0); }},
    {"failed_assertion", [] { print_and_assert<<<1, 1>>>(values, 1); }},
#ifdef WITH_MALLOC
    {"device_heap",
     [] {
       check(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 200 * mib));
       use_heap<<<1, 1>>>(values);
     }},
#endif
#ifdef WITH_ALLOCA
    {"alloca", [] { use_alloca<<<1, 1>>>(values, 100); }},
#endif
#ifdef WITH_DATA
    {"modules", [] { use_table<<<1, 1>>>(values); }},
#endif
};

}  // namespace

int main(int /*count*/, char** arguments) {
  start();
  scenarios.at(arguments[1])();
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  int result = 0;
  check(cudaMemcpy(&result, values, sizeof result, cudaMemcpyDeviceToHost));
  std::printf("%d\n", result);
  linger();
}
