#pragma once

#include <optional>

#include "core/formats/pool_channel.hpp"
#include "core/interpose/opencl/dispatch.hpp"
#include "optimizer/pool/opencl/backing.hpp"

namespace tactus::optimizer {

/// Makes `table` serve buffers from a pool, taken through what it did before. Once in a process.
void add_pool_stage(opencl::Dispatch& table, PoolChannel& channel,
                    std::optional<Backing> forced_backing);

}  // namespace tactus::optimizer
