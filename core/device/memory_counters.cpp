#include "core/device/memory_counters.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "core/base/files.hpp"

namespace tactus::device {
namespace {

struct NvmlMemory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

constexpr int nvml_success = 0;

std::optional<std::uint64_t> no_reading() {
  return std::nullopt;
}

template <typename Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

// Parses in place, because a heap allocation here would move the counter being read.
std::optional<std::uint64_t> read_data_bytes(int statm) {
  std::array<char, 256> text{};
  if (::pread(statm, text.data(), text.size() - 1, 0) <= 0) {
    return std::nullopt;
  }
  std::array<std::uint64_t, 6> pages{};
  char* cursor = text.data();
  for (std::uint64_t& field : pages) {
    field = std::strtoull(cursor, &cursor, 10);
  }
  // Some sandboxes report the total size alone.
  const std::uint64_t total = pages.front();
  const std::uint64_t data = pages.back();
  return (data != 0 ? data : total) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

MemoryCounter process_memory_counter() {
  auto statm = std::make_shared<Descriptor>(::open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  return [statm] { return read_data_bytes(statm->get()); };
}

MemoryCounter nvml_memory_counter(const std::string& pci_address) {
  void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return no_reading;
  }
  const auto initialise = find<int()>(library, "nvmlInit_v2");
  const auto find_card =
      find<int(const char*, void**)>(library, "nvmlDeviceGetHandleByPciBusId_v2");
  const auto get_memory = find<int(void*, NvmlMemory*)>(library, "nvmlDeviceGetMemoryInfo");
  void* card = nullptr;
  if (initialise == nullptr || find_card == nullptr || get_memory == nullptr ||
      initialise() != nvml_success || find_card(pci_address.c_str(), &card) != nvml_success) {
    return no_reading;
  }
  return [get_memory, card]() -> std::optional<std::uint64_t> {
    NvmlMemory memory{};
    if (get_memory(card, &memory) != nvml_success) {
      return std::nullopt;
    }
    return memory.used;
  };
}

}  // namespace tactus::device
