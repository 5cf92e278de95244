#pragma once

// The kernels of the tests and of the benchmark, behind plain functions that launch them.

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

namespace cuda_work {

inline void check(cudaError_t code) {
  if (code != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorName(code));
  }
}

template <typename Element>
using Owned = std::unique_ptr<Element, cudaError_t (*)(void*)>;

template <typename Element>
Owned<Element> zeros_on_device(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(Element)));
  check(cudaMemset(memory, 0, count * sizeof(Element)));
  check(cudaDeviceSynchronize());
  return {static_cast<Element*>(memory), cudaFree};
}

template <typename Element>
Owned<Element> pinned_on_host(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(Element)));
  return {static_cast<Element*>(memory), cudaFreeHost};
}

/// `*out = *total += *in`.
void accumulate(cudaStream_t stream, const int* in, int* total, int* out);
/// `to[i] = 3 * to[i] + from[i]`.
void mix(cudaStream_t stream, unsigned char* to, const unsigned char* from, std::size_t count);
/// `to[i] = from[i] + 1`, for 32 floats.
void activate(cudaStream_t stream, const float* from, float* to);
/// One of 16 kernels that nothing else launches, so that the driver loads it only now.
void launch_unloaded(cudaStream_t stream, int which);

/// The host numbers its calls from 1, and the device answers with the same number.
struct Flags {
  alignas(128) volatile unsigned call = 0;
  alignas(128) volatile unsigned answer = 0;
};

constexpr unsigned last_call = ~0U;

/// Counts `*served` up, and answers.
void answer(cudaStream_t stream, Flags* flags, unsigned* served);
/// Waits for the next call. It ends the WHILE node at the last one, or after a second.
void await_call(cudaStream_t stream, Flags* flags, const unsigned* served,
                cudaGraphConditionalHandle loop);

}  // namespace cuda_work
