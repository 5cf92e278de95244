#pragma once

#include <span>

#include "optimizer/pool/cuda/driver.hpp"

namespace tactus::optimizer {

/// Where the pool of one kind of CUDA's memory gets its blocks.
struct Upstream {
  MemoryKind kind;
  /// In the current context. Gives 0 if the driver refuses.
  std::uint64_t (*allocate)(const CudaDriver& driver, std::uint64_t bytes);
  cuda::Result (*free)(const CudaDriver& driver, std::uint64_t start);
};

/// One for each of CUDA's kinds that has a pool.
std::span<const Upstream> cuda_upstreams();

}  // namespace tactus::optimizer
