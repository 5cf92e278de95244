#pragma once

#include <functional>

#include "optimizer/pool/cuda/services.hpp"

namespace tactus::optimizer {

/// One allocation from CUDA's driver. Make it, and destroy it, without the mutex.
class CudaBlock {
 public:
  /// An array has a handle for its start, and no bytes that an address could lie in.
  CudaBlock(CudaServices& services, std::uint64_t start, std::uint64_t bytes, bool is_mapped,
            std::function<void()> give_back);
  CudaBlock(const CudaBlock&) = delete;
  CudaBlock& operator=(const CudaBlock&) = delete;
  ~CudaBlock();

  std::uint64_t start() const {
    return start_;
  }

  /// Whether it is virtual memory.
  bool is_mapped() const {
    return is_mapped_;
  }

 private:
  CudaServices& services_;
  std::uint64_t start_;
  bool is_mapped_;
  std::function<void()> give_back_;
};

}  // namespace tactus::optimizer
