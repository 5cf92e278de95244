// The way in for CUDA. Programs that link the driver bind to these definitions. The runtime, static
// or shared, opens the driver and asks dlsym and cuGetProcAddress, which hand them out.

#include "apps/inject/cuda_entries.hpp"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "apps/inject/call_watch.hpp"
#include "apps/inject/chain.hpp"
#include "apps/inject/cuda_driver.hpp"
#include "apps/inject/harmless_functions.hpp"
#include "apps/inject/imports.hpp"
#include "apps/inject/parameter_lists.hpp"
#include "apps/inject/real_dlsym.hpp"
#include "core/interpose/cuda/dispatch.hpp"
#include "core/interpose/cuda/functions.hpp"

namespace tactus::inject {
namespace {

using cuda::error_not_initialised;
using cuda::Result;

constexpr std::uint64_t per_thread_default_flag = 2;

struct Hook {
  const cuda::Function& function;
  /// A function, because a cast of the replacement's address would not be a constant.
  void* (*replacement)();
  std::atomic<void*> real{nullptr};
};

// Threads may race through here, and the losers' stages go unused. None may wait for another,
// which could be inside a library's constructor, holding the dynamic linker's lock.
cuda::Stage* first_stage() {
  // Wrapped, because a chain with no stage has to differ from none yet.
  struct Attached {
    cuda::Stage* first = nullptr;
  };
  static constexpr Attached empty;
  static std::atomic<const Attached*> attached{nullptr};
  const Attached* chain = attached.load(std::memory_order_acquire);
  if (chain == nullptr) {
    const Attached* made = &empty;
    attempt([&] { made = new Attached{attach_cuda_stages(find_in_driver_once)}; });
    if (attached.compare_exchange_strong(chain, made)) {
      chain = made;
      watch_imports();
    }
  }
  return chain->first;
}

void note_unknown_function(const char* name) {
  for (cuda::Stage* stage = first_stage(); stage != nullptr; stage = stage->below()) {
    stage->note_unknown_function(name);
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

/// Null if the driver does not have it.
void* real_function(Hook& hook) {
  void* real = hook.real.load(std::memory_order_relaxed);
  if (real == nullptr) {
    real = find_in_driver(hook.function.symbol);
    if (real != nullptr) {
      hook.real = real;
    }
  }
  return real;
}

template <auto* Replacement>
void* address_of() {
  return reinterpret_cast<void*>(Replacement);
}

template <typename Hooked, Hook& State>
Result serve(auto... arguments) {
  auto* const real = reinterpret_cast<typename Hooked::Signature*>(real_function(State));
  if (real == nullptr) {
    return error_not_initialised;
  }
  return cuda::dispatch<Hooked>(first_stage(), real, arguments...);
}

}  // namespace

// The names are the driver's.
// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
#define TACTUS_CUDA_FUNCTION(name, symbol, version, suffix, per_thread, traits, parameters, ...) \
  extern "C" cuda::functions::symbol::Signature symbol;                                          \
  static constinit Hook hook_##symbol{cuda::functions::symbol::function, address_of<symbol>};    \
  extern "C" Result symbol(TACTUS_PARAMETERS(cuda::functions::symbol::Signature, parameters)) {  \
    return serve<cuda::functions::symbol, hook_##symbol>(TACTUS_ARGUMENTS(parameters));          \
  }
#include "core/interpose/cuda/function_list.inc"

extern "C" cuda::GetProcAddress cuGetProcAddress;
extern "C" cuda::GetProcAddressWithStatus cuGetProcAddress_v2;
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

namespace {

/// The names stand here with their lengths, so that a search compares few of their letters.
struct NamedHook {
  std::string_view name;
  std::string_view symbol;
  Hook& hook;
};

constexpr std::array all_hooks{
#define TACTUS_CUDA_FUNCTION(name, symbol, ...) NamedHook{#name, #symbol, hook_##symbol},
#include "core/interpose/cuda/function_list.inc"
};

using GetAddress = cuda::GetProcAddressWithStatus;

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
  // From the back, so that the variant for per-thread streams is tried first.
  for (auto entry = all_hooks.rbegin(); entry != all_hooks.rend(); ++entry) {
    Hook& hook = entry->hook;
    if (name != entry->name ||
        (hook.function.has_per_thread_default && (flags & per_thread_default_flag) == 0)) {
      continue;
    }
    // Some libraries ask before every launch, so the driver is not asked about a known address.
    if (function == hook.real || is_of_version(hook.function.version)) {
      // A driver that looked its own function up by name would have found ours.
      if (function != hook.replacement()) {
        hook.real = function;
      }
      function = hook.replacement();
      return;
    }
    unmatched = &hook;
  }
  if (unmatched != nullptr) {
    for (cuda::Stage* stage = first_stage(); stage != nullptr; stage = stage->below()) {
      stage->note_unknown_version(unmatched->function);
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
  auto* const get_address = reinterpret_cast<GetAddress*>(find_in_driver_once(symbol));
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
  const auto* const found = std::ranges::find(all_hooks, symbol, &NamedHook::symbol);
  return found == all_hooks.end() ? nullptr : found->hook.replacement();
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
