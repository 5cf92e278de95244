#pragma once

#include "core/interpose/cuda/driver_facts.hpp"
#include "optimizer/pool/ledger.hpp"

namespace tactus::optimizer {

/// Serves device and pinned memory from a pool. `below` is the next stage, or null.
/// The result is never destroyed.
cuda::Stage* make_cuda_pool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* below);

}  // namespace tactus::optimizer
