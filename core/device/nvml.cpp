#include "core/device/nvml.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "core/device/symbols.hpp"

namespace tactus::device::nvml {
namespace {

using Card = void*;

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

/// nvmlProcessInfo_t, as its second and third versions have it.
struct ProcessRecord {
  unsigned id;
  unsigned long long bytes;
  std::array<unsigned, 2> instances;
};

constexpr int success = 0;

struct Api {
  int (*get_count)(unsigned*);
  int (*card_by_index)(unsigned, Card*);
  int (*card_by_address)(const char*, Card*);
  int (*get_index)(Card, unsigned*);
  int (*get_memory)(Card, Memory*);
  int (*get_driver_version)(char*, unsigned);
  // An old driver may lack these.
  int (*get_millijoules)(Card, unsigned long long*);
  int (*get_percentages)(Card, unsigned*);
  int (*get_processes)(Card, unsigned*, ProcessRecord*);
  /// Whether that takes a ProcessRecord. An older one can only count.
  bool lists_processes;
};

std::optional<Api> open_library() {
  void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  Api api{};
  int (*initialise)() = nullptr;
  const bool is_whole =
      library != nullptr && load_symbol(library, "nvmlInit_v2", initialise) &&
      load_symbol(library, "nvmlDeviceGetCount_v2", api.get_count) &&
      load_symbol(library, "nvmlDeviceGetHandleByIndex_v2", api.card_by_index) &&
      load_symbol(library, "nvmlDeviceGetHandleByPciBusId_v2", api.card_by_address) &&
      load_symbol(library, "nvmlDeviceGetIndex", api.get_index) &&
      load_symbol(library, "nvmlDeviceGetMemoryInfo", api.get_memory) &&
      load_symbol(library, "nvmlSystemGetDriverVersion", api.get_driver_version);
  if (is_whole) {
    load_symbol(library, "nvmlDeviceGetTotalEnergyConsumption", api.get_millijoules);
    load_symbol(library, "nvmlDeviceGetUtilizationRates", api.get_percentages);
    api.lists_processes =
        load_symbol(library, "nvmlDeviceGetComputeRunningProcesses_v3", api.get_processes);
    if (!api.lists_processes) {
      load_symbol(library, "nvmlDeviceGetComputeRunningProcesses", api.get_processes);
    }
  }
  dlerror();  // A program must not find our error there.
  return is_whole && initialise() == success ? std::optional(api) : std::nullopt;
}

// Threads may race to open it. In another's program none may wait for a thread that needs the
// dynamic linker's lock, as a guarded static would make it do.
const std::optional<Api>& api() {
  static std::atomic<const std::optional<Api>*> opened{nullptr};
  if (opened == nullptr) {
    opened = new std::optional(open_library());
  }
  return *opened;
}

Card card_at(const std::string& pci_address) {
  Card card = nullptr;
  const bool is_found = !pci_address.empty() && api() &&
                        api()->card_by_address(pci_address.c_str(), &card) == success;
  return is_found ? card : nullptr;
}

std::optional<MemoryCounter> counter_of(Card card) {
  const auto read = [card]() -> std::optional<std::uint64_t> {
    Memory memory{};
    if (api()->get_memory(card, &memory) != success) {
      return std::nullopt;
    }
    return memory.used;
  };
  unsigned index = 0;
  if (api()->get_index(card, &index) != success || !read()) {
    return std::nullopt;
  }
  return MemoryCounter{"NVML's used memory of card " + std::to_string(index), CounterScope::card,
                       read};
}

}  // namespace

std::optional<MemoryCounter> card_counter(const std::string& pci_address) {
  Card card = card_at(pci_address);
  return card != nullptr ? counter_of(card) : std::nullopt;
}

std::optional<CardGauges> card_gauges(const std::string& pci_address) {
  Card card = card_at(pci_address);
  if (card == nullptr) {
    return std::nullopt;
  }
  const auto joules = [card]() -> std::optional<double> {
    unsigned long long millijoules = 0;
    return api()->get_millijoules != nullptr &&
                   api()->get_millijoules(card, &millijoules) == success
               ? std::optional(static_cast<double>(millijoules) / 1000)
               : std::nullopt;
  };
  const auto utilisation = [card]() -> std::optional<double> {
    // The first is of the kernels, and the second of the memory.
    std::array<unsigned, 2> percentages{};
    if (api()->get_percentages == nullptr ||
        api()->get_percentages(card, percentages.data()) != success) {
      return std::nullopt;
    }
    return percentages[0] / 100.0;
  };
  const auto processes = [card] {
    // Given no room it fails, and says how much it needs.
    unsigned count = 0;
    if (api()->get_processes != nullptr) {
      api()->get_processes(card, &count, nullptr);
    }
    return count;
  };
  return CardGauges{joules, utilisation, processes};
}

ProcessCounter process_counter(const std::string& pci_address) {
  return [card = card_at(pci_address)]() -> std::optional<ProcessBytes> {
    constexpr unsigned most_processes = 128;
    std::array<ProcessRecord, most_processes> records{};
    unsigned count = most_processes;
    if (card == nullptr || !api()->lists_processes ||
        api()->get_processes(card, &count, records.data()) != success) {
      return std::nullopt;
    }
    ProcessBytes found;
    for (const ProcessRecord& record : std::span(records).first(std::min(count, most_processes))) {
      found[record.id] = record.bytes != ~0ULL ? std::optional(record.bytes) : std::nullopt;
    }
    return found;
  };
}

std::vector<MemoryCounter> all_card_counters() {
  std::vector<MemoryCounter> counters;
  unsigned count = 0;
  if (!api() || api()->get_count(&count) != success) {
    return counters;
  }
  for (unsigned index = 0; index < count; ++index) {
    Card card = nullptr;
    if (api()->card_by_index(index, &card) != success) {
      continue;
    }
    if (auto counter = counter_of(card)) {
      counters.push_back(*std::move(counter));
    }
  }
  return counters;
}

std::optional<std::string> driver_version() {
  std::array<char, 96> text{};
  if (!api() || api()->get_driver_version(text.data(), text.size()) != success) {
    return std::nullopt;
  }
  return text.data();
}

}  // namespace tactus::device::nvml
