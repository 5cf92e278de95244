#pragma once

// NVIDIA's management library, opened at run time. Without it every answer is empty.

#include <vector>

#include "core/device/memory_counter.hpp"

namespace tactus::device::nvml {

/// The used memory of the card at a PCI address such as "0000:3b:00.0".
std::optional<MemoryCounter> card_counter(const std::string& pci_address);

std::vector<MemoryCounter> all_card_counters();

/// By the id that the host gives each process with a compute context. Some systems tell no bytes.
using ProcessBytes = std::map<unsigned, std::optional<std::uint64_t>>;
using ProcessCounter = std::function<std::optional<ProcessBytes>()>;

/// It takes about ten times as long to read as the card's counter.
ProcessCounter process_counter(const std::string& pci_address);

struct CardGauges {
  /// Since the driver was loaded. Cards before Volta do not count it.
  std::function<std::optional<double>()> joules;
  /// The share of the last moment in which a kernel ran. Cards under MIG do not tell.
  std::function<std::optional<double>()> utilisation;
  /// How many have a compute context.
  std::function<std::size_t()> processes;
};

std::optional<CardGauges> card_gauges(const std::string& pci_address);

std::optional<std::string> driver_version();

}  // namespace tactus::device::nvml
