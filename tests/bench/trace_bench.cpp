// The cost of one call, on the fake CUDA driver and in the C library. trace_bench.py runs this
// bare, under Tactus and under heaptrack, and takes the differences.

#include <benchmark/benchmark.h>
#include <execinfo.h>

#include <array>
#include <cstdlib>

#include "tests/fake_cuda/driver.hpp"

namespace {

/// Runs `work` with this many frames on the stack.
template <typename Work>
__attribute__((noinline)) void at_depth(int frames, Work work) {
  std::array<void*, 64> stack{};
  if (backtrace(stack.data(), stack.size()) < frames) {
    at_depth(frames, work);
  } else {
    work();
  }
  benchmark::ClobberMemory();
}

constexpr int stack_frames = 20;

void allocate_and_free(benchmark::State& state) {
  at_depth(stack_frames, [&] {
    for ([[maybe_unused]] auto step : state) {
      Pointer buffer = 0;
      cuMemAlloc_v2(&buffer, 4096);
      cuMemFree_v2(buffer);
    }
  });
}

void malloc_and_free(benchmark::State& state) {
  at_depth(stack_frames, [&] {
    for ([[maybe_unused]] auto step : state) {
      void* memory = std::malloc(64);
      benchmark::DoNotOptimize(memory);
      std::free(memory);
    }
  });
}

std::array<Pointer, 100> some_buffers() {
  std::array<Pointer, 100> buffers{};
  for (Pointer& buffer : buffers) {
    cuMemAlloc_v2(&buffer, 4096);
  }
  return buffers;
}

void launch(benchmark::State& state) {
  static const fake_cuda::Kernel kernel{"add", {8, 8, 8, 4}};
  static std::array<Pointer, 100> buffers = some_buffers();
  int count = 1024;
  std::array<void*, 4> arguments{&buffers[10], &buffers[50], &buffers[90], &count};
  for ([[maybe_unused]] auto step : state) {
    cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr);
  }
}

void upload(benchmark::State& state) {
  static const Pointer buffer = some_buffers()[50];
  const std::array<float, 32> values{1, 2, 3};
  for ([[maybe_unused]] auto step : state) {
    cuMemcpyHtoD_v2(buffer, values.data(), sizeof values);
  }
}

void synchronise(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) {
    cuStreamSynchronize(nullptr);
  }
}

constexpr int iterations = 100000;
BENCHMARK(allocate_and_free)->Iterations(iterations);
BENCHMARK(malloc_and_free)->Iterations(iterations);
BENCHMARK(launch)->Iterations(iterations);
BENCHMARK(upload)->Iterations(iterations);
BENCHMARK(synchronise)->Iterations(iterations);

}  // namespace

BENCHMARK_MAIN();
