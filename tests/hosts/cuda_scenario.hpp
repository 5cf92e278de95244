#pragma once

#include "tests/hosts/scenario.hpp"

namespace host {

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/// Waits for the device first.
inline int read_int(const int* buffer) {
  int value = 0;
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDefault));
  return value;
}

}  // namespace host
