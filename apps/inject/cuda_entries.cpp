// The way in for CUDA. Programs that link the driver bind to these definitions. The runtime, static
// or shared, opens the driver and asks dlsym and cuGetProcAddress, which hand them out.

#include "apps/inject/cuda_entries.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "apps/inject/call_watch.hpp"
#include "apps/inject/chain.hpp"
#include "apps/inject/cuda_hook_list.hpp"
#include "apps/inject/harmless_functions.hpp"
#include "apps/inject/imports.hpp"
#include "apps/inject/real_dlsym.hpp"

namespace tactus::inject {
namespace {

using cuda::Function;
using cuda::Meaning;
using cuda::Result;
using cuda::Word;

constexpr Result error_not_initialised = 3;
constexpr std::uint64_t per_thread_default_flag = 2;

struct Hook {
  cuda::Entry entry;
  const char* symbol;
  int version;
  bool has_per_thread_default;
  Function* replacement;
  std::atomic<Function*> real{nullptr};
};

std::atomic<void*> driver_handle{nullptr};

/// Null until the program has loaded the driver. We never load it ourselves.
void* find_in_driver(const char* name) {
  void* driver = driver_handle.load();
  if (driver == nullptr) {
    driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    driver_handle = driver;
  }
  void* const function = driver == nullptr ? nullptr : real_dlsym(driver, name);
  if (function == nullptr) {
    dlerror();  // The program must not find our error there.
  }
  return function;
}

// Threads may race through here, and the losers' stages go unused. None may wait for another,
// which could be inside a library's constructor, holding the dynamic linker's lock.
cuda::Stage* const* stages() {
  static constinit cuda::Stage* const none = nullptr;
  static std::atomic<cuda::Stage* const*> attached{nullptr};
  cuda::Stage* const* first = attached.load(std::memory_order_acquire);
  if (first == nullptr) {
    cuda::Stage* const* made = &none;
    attempt([&] { made = attach_cuda_stages(find_in_driver); });
    if (attached.compare_exchange_strong(first, made)) {
      first = made;
      watch_imports();
    }
  }
  return first;
}

void note_unknown_function(const char* name) {
  for (cuda::Stage* const* stage = stages(); *stage != nullptr; ++stage) {
    (*stage)->note_unknown_function(name);
  }
}

/// What the program is given for a function that is neither hooked nor harmless.
void* watched(void* function, const char* name) {
  void* watching = nullptr;
  attempt([&] { watching = watch_calls(function, name, note_unknown_function); });
  if (watching == nullptr) {
    note_unknown_function(name);
  }
  return watching != nullptr ? watching : function;
}

Result serve(Hook& hook, const cuda::Words& words) {
  Function* real = hook.real.load(std::memory_order_relaxed);
  if (real == nullptr) {
    real = reinterpret_cast<Function*>(find_in_driver(hook.symbol));
    if (real == nullptr) {
      return error_not_initialised;
    }
    hook.real = real;
  }
  return cuda::Call{hook.entry, real, hook.has_per_thread_default, words, stages()}.forward();
}

}  // namespace

// The names are the driver's, and the words are explained beside cuda::Words.
// NOLINTBEGIN(readability-identifier-naming)
#define TACTUS_DEFINE(name, symbol, version, per_thread, meaning, stream)                          \
  extern "C" Function symbol;                                                                      \
  static constinit Hook hook_##symbol{                                                             \
      {#name, Meaning::meaning, stream}, #symbol, version, per_thread, symbol};                    \
  extern "C" Result symbol(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, \
                           Word j, Word k, Word l, Word m, Word n, Word o, Word p) {               \
    return serve(hook_##symbol, {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p});                 \
  }
#define TACTUS_DEFINE_ONE(name, symbol, version, meaning) \
  TACTUS_DEFINE(name, symbol, version, false, meaning, -1)
#define TACTUS_DEFINE_TWO(name, symbol, suffix, version, meaning, stream) \
  TACTUS_DEFINE(name, symbol, version, false, meaning, stream)            \
  TACTUS_DEFINE(name, symbol##_##suffix, version, true, meaning, stream)
TACTUS_CUDA_HOOKS(TACTUS_DEFINE_ONE, TACTUS_DEFINE_TWO)

extern "C" Result cuGetProcAddress(const char* name, void** function, int version,
                                   std::uint64_t flags);
extern "C" Result cuGetProcAddress_v2(const char* name, void** function, int version,
                                      std::uint64_t flags, int* status);
// NOLINTEND(readability-identifier-naming)

namespace {

#define TACTUS_LIST_ONE(name, symbol, version, meaning) &hook_##symbol,
#define TACTUS_LIST_TWO(name, symbol, suffix, version, meaning, stream) \
  &hook_##symbol, &hook_##symbol##_##suffix,
constexpr std::array all_hooks{TACTUS_CUDA_HOOKS(TACTUS_LIST_ONE, TACTUS_LIST_TWO)};

using GetAddress = decltype(cuGetProcAddress_v2);

/// Replaces what the driver has given for a name, unless it is harmless.
void replace_address(GetAddress* get_address, const char* asked, void*& function, int version,
                     std::uint64_t flags) {
  constexpr int first_version_with_status = 12000;
  const std::string_view name = asked;
  const auto is_of_version = [&](int known_version) {
    void* known = nullptr;
    int status = 0;
    return get_address(asked, &known, known_version, flags, &status) == cuda::success &&
           known == function;
  };
  if (name == "cuGetProcAddress") {
    function = version >= first_version_with_status ? reinterpret_cast<void*>(cuGetProcAddress_v2)
                                                    : reinterpret_cast<void*>(cuGetProcAddress);
    return;
  }
  const Hook* unmatched = nullptr;
  // From the back, so that a function's twin is tried first.
  for (auto entry = all_hooks.rbegin(); entry != all_hooks.rend(); ++entry) {
    Hook& hook = **entry;
    if (name != hook.entry.name ||
        (hook.has_per_thread_default && (flags & per_thread_default_flag) == 0)) {
      continue;
    }
    if (is_of_version(hook.version)) {
      // A driver that looked its own function up by name would have found ours.
      if (function != reinterpret_cast<void*>(hook.replacement)) {
        hook.real = reinterpret_cast<Function*>(function);
      }
      function = reinterpret_cast<void*>(hook.replacement);
      return;
    }
    unmatched = &hook;
  }
  if (unmatched != nullptr) {
    for (cuda::Stage* const* stage = stages(); *stage != nullptr; ++stage) {
      (*stage)->note_unknown_version(unmatched->entry);
    }
  }
  if (!is_harmless_cuda_function(name) ||
      (version > checked_cuda_version && !is_of_version(checked_cuda_version))) {
    function = watched(function, asked);
  }
}

// The older function is the newer without its last argument, and ignores that.
Result get_address_through(const char* symbol, const char* name, void** function, int version,
                           std::uint64_t flags, int* status) {
  auto* const get_address = reinterpret_cast<GetAddress*>(find_in_driver(symbol));
  if (get_address == nullptr) {
    return error_not_initialised;
  }
  const Result result = get_address(name, function, version, flags, status);
  if (result == cuda::success && name != nullptr && function != nullptr && *function != nullptr) {
    replace_address(get_address, name, *function, version, flags);
  }
  return result;
}

void* find_hook(std::string_view symbol) {
  if (symbol == "cuGetProcAddress") {
    return reinterpret_cast<void*>(cuGetProcAddress);
  }
  if (symbol == "cuGetProcAddress_v2") {
    return reinterpret_cast<void*>(cuGetProcAddress_v2);
  }
  const auto* const found = std::ranges::find(all_hooks, symbol, &Hook::symbol);
  return found == all_hooks.end() ? nullptr : reinterpret_cast<void*>((*found)->replacement);
}

}  // namespace

extern "C" Result cuGetProcAddress(const char* name, void** function, int version,
                                   std::uint64_t flags) {
  return get_address_through("cuGetProcAddress", name, function, version, flags, nullptr);
}

extern "C" Result cuGetProcAddress_v2(const char* name, void** function, int version,
                                      std::uint64_t flags, int* status) {
  return get_address_through("cuGetProcAddress_v2", name, function, version, flags, status);
}

void* look_up_cuda(void* library, const char* name) {
  void* const hook = find_hook(name);
  const bool is_replaced = hook != nullptr || !is_harmless_cuda_function(name);
  void* const drivers = is_replaced ? find_in_driver(name) : nullptr;
  void* const ours = hook != nullptr || drivers == nullptr ? hook : watched(drivers, name);
  // Last, so that dlerror tells the program about its own look-up.
  void* const real = real_dlsym(library, name);
  return real != nullptr && real == drivers ? ours : real;
}

void note_cuda_use(const char* symbol) {
  if (find_hook(symbol) == nullptr && !is_harmless_cuda_function(symbol) &&
      find_in_driver(symbol) != nullptr) {
    note_unknown_function(symbol);
  }
}

}  // namespace tactus::inject
