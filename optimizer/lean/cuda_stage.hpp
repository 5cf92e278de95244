#pragma once

#include "core/interpose/cuda/driver_facts.hpp"
#include "optimizer/pool/ledger.hpp"

namespace tactus::optimizer {

/// Lowers each context's reserve of stacks, for as long as every kernel's need is known statically.
cuda::Stage* make_lean_stage(Ledger& ledger, cuda::FindFunction find, cuda::Stage* below);

}  // namespace tactus::optimizer
