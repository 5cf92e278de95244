/* The types and helpers that generated code counts on. */
#pragma once

#include <cstdio>
#include <cstdlib>

typedef signed char int8_T;
typedef int int32_T;
typedef unsigned int uint32_T;
typedef unsigned long uint64_T;
typedef float real32_T;
typedef double real_T;
typedef bool boolean_T;

template <typename T>
cudaError_t mwCudaMalloc(T** pointer, size_t bytes) {
  return cudaMalloc(pointer, bytes);
}

inline cudaError_t mwCudaFree(void* pointer) {
  return cudaFree(pointer);
}

inline void checkCudaError(cudaError_t status, const char* file, unsigned line) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s:%u: %s\n", file, line, cudaGetErrorString(status));
    std::exit(3);
  }
}

__device__ inline uint64_T mwGetGlobalThreadIndex() {
  return blockIdx.x * static_cast<uint64_T>(blockDim.x) + threadIdx.x;
}

void model_initialize();
void model_step(const real32_T* u, real32_T gain, real32_T* y);
void model_terminate();
