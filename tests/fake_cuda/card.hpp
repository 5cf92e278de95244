#pragma once

// A driver with NVML that runs nothing and keeps an account of a card's memory, by part. It charges
// as an H200 does, with fewer threads.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace fake_card {

constexpr std::size_t mib = 1 << 20;
constexpr int stack_overflow = 700;

struct Kernel {
  const char* name = "";
  int local_bytes = 0;
  /// What it really needs, if that is more.
  std::size_t deepest_bytes = 0;
  void* module = nullptr;
  std::size_t code_bytes = 0;
  bool is_loaded = false;
};

/// By the names of a report's parts.
using Account = std::map<std::string, std::size_t>;

Account account_at_peak();
std::size_t stack_limit();
/// How often a launch has had to grow the stacks.
int stack_growths();
/// How often NVML has been asked for the card's counter.
int counter_readings();
/// Starts a process that takes some of the card.
void add_neighbour();
void end_neighbour();

}  // namespace fake_card

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxGetLimit(std::size_t* value, int limit);
int cuCtxSetLimit(int limit, std::size_t value);
int cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes);
int cuMemFree_v2(std::uint64_t address);
int cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags);
/// The description is its size.
int cuArrayCreate_v2(void** array, const std::size_t* description);
int cuArrayDestroy(void* array);
int cuStreamCreate(void** stream, unsigned flags);
int cuModuleLoadData(void** module, const void* image);
int cuLaunchKernel(fake_card::Kernel* kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, void* stream, void** arguments, void** extra);
}
// NOLINTEND(readability-identifier-naming)
