#pragma once

#include "core/interpose/opencl/dispatch.hpp"
#include "optimizer/pool/ledger.hpp"

namespace tactus::optimizer {

/// Gives buffers their memory at their first use, if the plan has short lifetimes or mirrors, and
/// otherwise leaves `table` as it is and gives null. `unpooled` leads past the pool, which `table`
/// must have.
opencl::NoteUnknownFunction add_binding_stage(opencl::Dispatch& table,
                                              const opencl::Dispatch& unpooled, Ledger& ledger);

}  // namespace tactus::optimizer
