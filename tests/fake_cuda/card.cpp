#include "tests/fake_cuda/card.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace fake_card {
namespace {

constexpr int invalid_value = 1;
constexpr std::size_t multiprocessors = 64;
constexpr std::size_t threads_in_one = 2048;
constexpr std::size_t idle_bytes = 600 * mib;
constexpr std::size_t neighbour_bytes = 50 * mib;

struct Process {
  unsigned id;
  unsigned long long bytes;
  std::uint64_t instances;
};

Account held;
Account at_peak;
std::map<std::uint64_t, std::size_t> buffers;
std::size_t limit_bytes = 0;
int growths = 0;
int readings = 0;
bool has_neighbour = false;
int context = 0;

std::size_t total_of(const Account& account) {
  std::size_t total = 0;
  for (const auto& [part, bytes] : account) {
    total += bytes;
  }
  return total;
}

std::size_t in_pages(std::size_t bytes) {
  return (bytes + 2 * mib - 1) / (2 * mib) * (2 * mib);
}

void take(const char* part, std::size_t bytes) {
  held[part] += bytes;
  if (total_of(held) > total_of(at_peak)) {
    at_peak = held;
  }
}

void set_stacks(std::size_t bytes) {
  limit_bytes = (bytes + 15) / 16 * 16;
  held["kernel_stacks"] = 0;
  take("kernel_stacks", in_pages(limit_bytes * multiprocessors * threads_in_one));
}

void load(Kernel& kernel) {
  take("modules", kernel.is_loaded ? 0 : kernel.code_bytes);
  kernel.is_loaded = true;
}

}  // namespace

Account account_at_peak() {
  return at_peak;
}

std::size_t stack_limit() {
  return limit_bytes;
}

int stack_growths() {
  return growths;
}

int counter_readings() {
  return readings;
}

void add_neighbour() {
  has_neighbour = true;
}

void end_neighbour() {
  has_neighbour = false;
}

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {

int cuDevicePrimaryCtxRetain(void** made, int /*device*/) {
  *made = &context;
  if (held.empty()) {
    take("context", 100 * mib);
    set_stacks(1024);
  }
  return 0;
}

int cuCtxGetCurrent(void** current) {
  *current = held.empty() ? nullptr : &context;
  return 0;
}

int cuDeviceGetName(char* name, int room, int /*device*/) {
  std::snprintf(name, room, "fake card");
  return 0;
}

int cuDeviceGetPCIBusId(char* address, int room, int /*device*/) {
  std::snprintf(address, room, "0000:01:00.0");
  return 0;
}

int cuDeviceGetAttribute(int* value, int key, int /*device*/) {
  std::map<int, int> values{{16, multiprocessors}, {39, threads_in_one}, {75, 9}};
  *value = values[key];
  return 0;
}

int cuCtxGetLimit(std::size_t* value, int /*limit*/) {
  *value = limit_bytes;
  return held.empty() ? invalid_value : 0;
}

int cuCtxSetLimit(int /*limit*/, std::size_t value) {
  set_stacks(value);
  return 0;
}

int cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes) {
  static std::uint64_t next = std::uint64_t{1} << 40;
  *address = next;
  next += in_pages(bytes);
  buffers[*address] = bytes;
  held["rounding"] += in_pages(bytes) - bytes;
  take("buffers", bytes);
  return 0;
}

int cuMemFree_v2(std::uint64_t address) {
  const std::size_t bytes = buffers.extract(address).mapped();
  held["rounding"] -= in_pages(bytes) - bytes;
  held["buffers"] -= bytes;
  return 0;
}

int cuMemHostAlloc(void** address, std::size_t bytes, unsigned) {
  *address = std::calloc(bytes, 1);
  return 0;
}

int cuArrayCreate_v2(void** array, const std::size_t* description) {
  *array = new std::size_t(in_pages(*description));
  take("arrays", in_pages(*description));
  return 0;
}

int cuArrayDestroy(void* array) {
  held["arrays"] -= *static_cast<std::size_t*>(array);
  delete static_cast<std::size_t*>(array);
  return 0;
}

int cuStreamCreate(void** stream, unsigned) {
  *stream = &context;
  take("streams", 2 * mib);
  return 0;
}

int cuModuleLoadData(void** module, const void* image) {
  *module = const_cast<void*>(image);
  take("modules", 2 * mib);
  return 0;
}

int cuFuncGetModule(void** module, const Kernel* kernel) {
  *module = kernel->module;
  return 0;
}

int cuFuncGetName(const char** name, const Kernel* kernel) {
  *name = kernel->name;
  return 0;
}

// As with the real driver, a question about a kernel loads it.
int cuFuncGetParamInfo(Kernel* kernel, std::size_t, std::size_t*, std::size_t*) {
  load(*kernel);
  return invalid_value;
}

int cuFuncGetAttribute(int* value, int /*key*/, Kernel* kernel) {
  load(*kernel);
  *value = kernel->local_bytes;
  return 0;
}

int cuLaunchKernel(Kernel* kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, void*, void**, void**) {
  load(*kernel);
  if (static_cast<std::size_t>(kernel->local_bytes) > limit_bytes) {
    set_stacks(kernel->local_bytes);
    ++growths;
  }
  return kernel->deepest_bytes > limit_bytes ? stack_overflow : 0;
}

int nvmlInit_v2() {
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned, void** card) {
  *card = &context;
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char*, void** card) {
  *card = &context;
  return 0;
}

int nvmlDeviceGetIndex(void*, unsigned* index) {
  *index = 0;
  return 0;
}

int nvmlSystemGetDriverVersion(char*, unsigned) {
  return invalid_value;
}

int nvmlDeviceGetMemoryInfo(void*, unsigned long long* total_free_and_used) {
  ++readings;
  if (const char* const delay_us = std::getenv("FAKE_CARD_READING_US")) {
    ::usleep(std::strtoul(delay_us, nullptr, 10));
  }
  total_free_and_used[2] = idle_bytes + total_of(held) + (has_neighbour ? neighbour_bytes : 0);
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void*, unsigned* count, Process* processes) {
  // No process has an id as large as these.
  constexpr unsigned outside_id = 1U << 30;
  const bool is_in_container = std::getenv("FAKE_CARD_IN_CONTAINER") != nullptr;
  *count = 0;
  if (!held.empty()) {
    processes[(*count)++] = {is_in_container ? outside_id : static_cast<unsigned>(::getpid()),
                             total_of(held), 0};
  }
  if (has_neighbour) {
    processes[(*count)++] = {outside_id + 1, neighbour_bytes, 0};
  }
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

}  // namespace fake_card
