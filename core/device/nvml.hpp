#pragma once

// NVIDIA's management library, opened at run time. Without it every answer is empty.

#include <vector>

#include "core/device/memory_counter.hpp"

namespace tactus::device::nvml {

/// The used memory of the card at a PCI address such as "0000:3b:00.0".
std::optional<MemoryCounter> card_counter(const std::string& pci_address);

std::vector<MemoryCounter> all_card_counters();

std::optional<std::string> driver_version();

}  // namespace tactus::device::nvml
