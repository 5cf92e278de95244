#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace tactus::device {

/// Reads how many bytes a driver holds, or nothing where that cannot be seen.
using MemoryCounter = std::function<std::optional<std::uint64_t>()>;

/// This process's writable private mappings: the counter of a CPU device. Unlike resident size
/// it moves when memory is taken, not when a page happens to be touched.
MemoryCounter process_memory_counter();

/// NVML's used memory of the card at a PCI address such as "0000:3b:00.0".
MemoryCounter nvml_memory_counter(const std::string& pci_address);

}  // namespace tactus::device
