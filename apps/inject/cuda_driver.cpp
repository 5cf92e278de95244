#include "apps/inject/cuda_driver.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "apps/inject/real_dlsym.hpp"

namespace tactus::inject {
namespace {

struct Answer {
  std::atomic<const char*> name{nullptr};
  /// Null if the driver lacks it.
  std::atomic<void*> function{nullptr};
  std::atomic<bool> is_known{false};
};

/// Never closed, so an answer stays true.
std::atomic<void*> driver_handle{nullptr};
constinit std::array<Answer, 512> answers;

/// By the address of the name, with open addressing. Null if the table is full.
Answer* answer_for(const char* name) {
  for (std::size_t step = 0; step < answers.size(); ++step) {
    Answer& answer = answers[(reinterpret_cast<std::uintptr_t>(name) + step) % answers.size()];
    const char* owner = answer.name;
    const bool is_claimed = owner == nullptr && answer.name.compare_exchange_strong(owner, name);
    if (is_claimed || owner == name) {
      return &answer;
    }
  }
  return nullptr;
}

}  // namespace

void* find_in_driver(const char* name) {
  void* driver = driver_handle.load();
  if (driver == nullptr) {
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    // Another thread may have found it since.
    if (driver != nullptr) {
      driver_handle = driver;
    }
  }
  void* const function = driver == nullptr ? nullptr : real_dlsym(driver, name);
  if (function == nullptr) {
    dlerror();  // The program must not find our error there.
  }
  return function;
}

void* find_in_driver_once(const char* name) {
  Answer* const answer = driver_handle == nullptr ? nullptr : answer_for(name);
  if (answer == nullptr) {
    return find_in_driver(name);
  }
  if (!answer->is_known) {
    answer->function = find_in_driver(name);
    answer->is_known = true;
  }
  return answer->function;
}

}  // namespace tactus::inject
