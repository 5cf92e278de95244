#pragma once

#include "core/device/memory_counter.hpp"

namespace tactus::device {

/// This process's writable private mappings: the counter of a CPU device. Unlike resident size
/// it moves when memory is taken, not when a page happens to be touched.
MemoryCounter private_mappings_counter();

/// This process's writable shared mappings, which is how a GPU driver gives it host memory.
MemoryCounter shared_mappings_counter();

/// What the host could still give this process, within its control group's limit.
std::uint64_t free_host_bytes();

}  // namespace tactus::device
