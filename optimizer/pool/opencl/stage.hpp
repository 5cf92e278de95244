#pragma once

#include "core/formats/pool_channel.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::optimizer {

/// Makes `table` serve buffers from a pool, taken through what it did before. Once in a process.
void add_pool_stage(opencl::Dispatch& table, PoolChannel& channel, bool force_sub_buffers);

}  // namespace tactus::optimizer
