#pragma once

#include <optional>

#include "core/interpose/opencl/dispatch.hpp"
#include "optimizer/pool/ledger.hpp"
#include "optimizer/pool/opencl/backing.hpp"

namespace tactus::optimizer {

/// Makes `table` serve buffers from a pool, taken through what it did before. Once in a process.
opencl::NoteUnknownFunction add_pool_stage(opencl::Dispatch& table, Ledger& ledger,
                                           std::optional<Backing> forced_backing);

}  // namespace tactus::optimizer
