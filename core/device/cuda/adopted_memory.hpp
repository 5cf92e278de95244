#pragma once

// Buffers over memory that stays its owner's.

#include "core/device/cuda/context.hpp"

namespace tactus::device::cuda {

/// How kernels of the current context reach the first byte, if they reach the last one too.
std::optional<Pointer> reachable_address(Pointer address, std::size_t bytes);

/// Of an address that is reachable.
bool is_on_host(Pointer address);

std::unique_ptr<Buffer> adopt_device_memory(const Context& context, Pointer address,
                                            std::size_t bytes);

/// Registers it for as long as any buffer needs that, unless its owner has.
std::unique_ptr<Buffer> pin_host_memory(const Context& context, std::span<std::byte> memory,
                                        MemoryKind kind);

}  // namespace tactus::device::cuda
