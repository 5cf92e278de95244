// The cost of one call, on drivers that do nothing and in the C library. trace_bench.py runs this
// bare, under Tactus and under heaptrack, and takes the differences.

#include <CL/cl.h>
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

void cuda_allocate_and_free(benchmark::State& state) {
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

void cuda_launch(benchmark::State& state) {
  static const fake_cuda::Kernel kernel{"add", {8, 8, 8, 4}};
  static std::array<Pointer, 100> buffers = some_buffers();
  int count = 1024;
  std::array<void*, 4> arguments{&buffers[10], &buffers[50], &buffers[90], &count};
  for ([[maybe_unused]] auto step : state) {
    cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr);
  }
}

void cuda_upload(benchmark::State& state) {
  static const Pointer buffer = some_buffers()[50];
  const std::array<float, 32> values{1, 2, 3};
  for ([[maybe_unused]] auto step : state) {
    cuMemcpyHtoD_v2(buffer, values.data(), sizeof values);
  }
}

void cuda_synchronise(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) {
    cuStreamSynchronize(nullptr);
  }
}

cl_mem opencl_buffer() {
  return clCreateBuffer(nullptr, CL_MEM_READ_WRITE, 4096, nullptr, nullptr);
}

void opencl_allocate_and_free(benchmark::State& state) {
  at_depth(stack_frames, [&] {
    for ([[maybe_unused]] auto step : state) {
      clReleaseMemObject(opencl_buffer());
    }
  });
}

void opencl_launch(benchmark::State& state) {
  cl_kernel kernel = clCreateKernel(nullptr, "add", nullptr);
  for (cl_uint index = 0; index < 3; ++index) {
    cl_mem buffer = opencl_buffer();
    clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer);
  }
  const std::size_t items = 1024;
  for ([[maybe_unused]] auto step : state) {
    clEnqueueNDRangeKernel(nullptr, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr);
  }
}

void opencl_upload(benchmark::State& state) {
  cl_mem buffer = opencl_buffer();
  const std::array<float, 32> values{1, 2, 3};
  for ([[maybe_unused]] auto step : state) {
    clEnqueueWriteBuffer(nullptr, buffer, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr,
                         nullptr);
  }
}

void opencl_synchronise(benchmark::State& state) {
  for ([[maybe_unused]] auto step : state) {
    clFinish(nullptr);
  }
}

constexpr int iterations = 100000;
BENCHMARK(cuda_allocate_and_free)->Iterations(iterations);
BENCHMARK(opencl_allocate_and_free)->Iterations(iterations);
BENCHMARK(malloc_and_free)->Iterations(iterations);
BENCHMARK(cuda_launch)->Iterations(iterations);
BENCHMARK(opencl_launch)->Iterations(iterations);
BENCHMARK(cuda_upload)->Iterations(iterations);
BENCHMARK(opencl_upload)->Iterations(iterations);
BENCHMARK(cuda_synchronise)->Iterations(iterations);
BENCHMARK(opencl_synchronise)->Iterations(iterations);

}  // namespace

BENCHMARK_MAIN();
