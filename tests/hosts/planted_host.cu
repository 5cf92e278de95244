// A control loop on CUDA, in some of whose frames a seeded delay or hazard is planted. It prints
// the index and the cause of each of those.
//
// Usage: planted_host SEED FRAMES PERIOD_US PLANTS_OF_EACH_CAUSE plain|nvtx [CAUSE]...

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>

#include "tests/hosts/plantings.h"

namespace {

constexpr int items = 64;
constexpr std::size_t large_bytes = 128 << 20;
constexpr int most_rare_kernels = 8;

__global__ void solve(float* state, int turns) {
  float sum = state[threadIdx.x];
  for (int turn = 0; turn < turns; ++turn) {
    sum = sum * 0.999F + 1;
  }
  state[threadIdx.x] = sum;
}

__global__ void limit(float* state) {
  state[threadIdx.x] = min(state[threadIdx.x], 9.F);
}

template <int Number>
__global__ void rare(float* state) {
  float sum = state[threadIdx.x];
#pragma unroll
  for (int turn = 0; turn < 2000; ++turn) {
    sum = sum * sum + (turn + Number);
  }
  state[threadIdx.x] = sum;
}

template <int Number>
__global__ void tiny(float* state) {
  state[0] += Number;
}

template <int Number>
__global__ void deep(float* state) {
  volatile float values[512 * (Number + 1)];
  values[threadIdx.x] = state[0];
  state[threadIdx.x] = values[static_cast<int>(state[1]) & 63];
}

using Kernel = void (*)(float*);

template <int... Numbers>
auto kernel_lists(std::integer_sequence<int, Numbers...> /*numbers*/) {
  using List = std::array<Kernel, sizeof...(Numbers)>;
  return std::array{List{rare<Numbers>...}, List{tiny<Numbers>...}, List{deep<Numbers>...}};
}

// Text that the driver's cache has not seen.
void build_new_module(int frame) {
  const std::string text = ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry built_" +
                           std::to_string(frame) + "_" + std::to_string(getpid()) + "_" +
                           std::to_string(time(nullptr)) + "() { ret; }\n";
  CUmodule module = nullptr;
  void* load = nullptr;
  cudaGetDriverEntryPointByVersion("cuModuleLoadData", &load, 12000, cudaEnableDefault);
  reinterpret_cast<decltype(&cuModuleLoadData)>(load)(&module, text.c_str());  // site: build
}

}  // namespace

int main(int argc, char** argv) {
  Plantings plan = read_plantings(argc, argv);
  const bool is_marked = std::string(plan.marking) == "nvtx";
  const auto [rare_kernels, tiny_kernels, deep_kernels] =
      kernel_lists(std::make_integer_sequence<int, most_rare_kernels>());
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  float* state = nullptr;
  float* values = nullptr;
  char* map = nullptr;
  char* host_map = nullptr;
  cudaMalloc(&state, items * sizeof(float));
  cudaMallocHost(&values, items * sizeof(float));
  cudaMalloc(&map, large_bytes);
  cudaMallocHost(&host_map, large_bytes);
  cudaMemset(state, 0, items * sizeof(float));
  limit<<<1, items, 0, stream>>>(state);
  for (const Kernel kernel : deep_kernels) {
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, kernel);
  }
  cudaDeviceSynchronize();

  int loads = 0;
  int growths = 0;
  std::array<float, items> pageable{};
  for (int frame = 0; frame < plan.frames; ++frame) {
    const auto has = [&](const char* cause) { return is_planted(&plan, frame, cause); };
    await_release(&plan, frame);
    if (is_marked) {
      nvtxRangePushA("frame");
    }
    if (has("build")) {
      build_new_module(frame);
    }
    const std::size_t bytes = sizeof(float) * (1 + draw(&plan, items));
    cudaMemcpyAsync(state, values, bytes, cudaMemcpyHostToDevice, stream);
    if (has("transfer")) {
      cudaMemcpyAsync(map, host_map, large_bytes, cudaMemcpyDefault, stream);  // site: transfer
    }
    if (has("allocation")) {
      void* scratch = nullptr;
      cudaMalloc(&scratch, 4 * large_bytes);  // site: allocation
      cudaFree(scratch);
    }
    if (has("load")) {
      rare_kernels.at(loads++)<<<1, 1, 0, stream>>>(state);  // site: load
    }
    if (has("tiny-load")) {
      tiny_kernels.at(loads++)<<<1, 1, 0, stream>>>(state);  // site: tiny-load
    }
    if (has("stack")) {
      deep_kernels.at(growths++)<<<1, items, 0, stream>>>(state);  // site: stack
    }
    if (has("pageable-copy")) {
      cudaMemcpyAsync(state, &pageable, 8, cudaMemcpyDefault, stream);  // site: pageable-copy
    }
    if (has("default-stream")) {
      limit<<<1, items>>>(state);  // site: default-stream
    }
    if (has("device-wait")) {
      cudaDeviceSynchronize();  // site: device-wait
    }
    if (has("host")) {
      usleep(2000 + draw(&plan, 8000));
    }
    solve<<<1, items, 0, stream>>>(state, has("device") ? 2000000 : 2000);  // site: solve
    if (draw(&plan, 5) == 0 && plan.causes[frame] == nullptr) {
      limit<<<1, items, 0, stream>>>(state);
    }
    cudaMemcpyAsync(values, state, items * sizeof(float), cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);  // site: wait
    if (is_marked) {
      nvtxRangePop();
    }
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
