#pragma once

// NVML's counters of one process's memory.

#include <vector>

#include "core/device/nvml.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::memtrace {

struct CardsReading {
  trace::Counter counter = trace::Counter::process;
  std::uint64_t bytes = 0;
  /// By all processes.
  std::uint64_t used_bytes = 0;
  bool is_disturbed = false;
  /// Whether NVML has ever listed this process. In a container it has another id for it.
  bool is_listed = false;
};

/// The NVIDIA cards that a process uses.
class Cards {
 public:
  /// False if it is here already, or NVML does not count it.
  bool add(const std::string& pci_address, bool has_context);
  /// Quick.
  std::optional<std::uint64_t> used_bytes() const;
  /// By process where NVML tells, and else by card. Empty if neither can be had.
  std::optional<CardsReading> read(std::uint64_t used_bytes, bool was_listed) const;

 private:
  struct Card {
    device::MemoryCounter counter;
    device::nvml::ProcessCounter processes;
    /// Before this process had a context.
    std::optional<std::uint64_t> first_bytes;
    device::nvml::ProcessBytes first_processes;
  };

  std::vector<Card> cards_;
};

}  // namespace tactus::memtrace
