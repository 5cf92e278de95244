#pragma once

#include <span>

#include "core/formats/object_shape.hpp"
#include "optimizer/pool/cuda/driver.hpp"

namespace tactus::optimizer {

/// Where the pool of one kind of CUDA's memory gets its blocks.
struct Upstream {
  MemoryKind kind;
  /// In the current context. Gives an address or an array's handle, or 0 if the driver refuses.
  std::uint64_t (*allocate)(const CudaDriver& driver, std::uint64_t bytes,
                            const ObjectShape& shape);
  cuda::Result (*free)(const CudaDriver& driver, std::uint64_t start);
};

/// One for each of CUDA's kinds that has a pool in each context.
std::span<const Upstream> cuda_upstreams();

}  // namespace tactus::optimizer
