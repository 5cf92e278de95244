#pragma once

#include "core/interpose/cuda/driver_facts.hpp"
#include "optimizer/pool/ledger.hpp"

namespace tactus::optimizer {

/// Serves device and pinned memory from a pool. `below` lists the stages between it and the driver.
/// The result is never destroyed.
cuda::Stage* make_cuda_pool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* const* below);

}  // namespace tactus::optimizer
