// The way in for loaders without layers. Programs that link OpenCL bind to these definitions, and
// those that open it with dlopen are handed them by our dlsym.

#include "apps/inject/preload.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>

#include "apps/inject/chain.hpp"
#include "apps/inject/harmless_functions.hpp"
#include "apps/inject/hook_list.hpp"
#include "apps/inject/loader_search.hpp"
#include "apps/inject/real_dlsym.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::inject {
namespace {

using opencl::Dispatch;

std::atomic<const Dispatch*> entry_table{nullptr};

template <typename Function>
void load(void* loader, const char* name, Function& slot) {
  slot = reinterpret_cast<Function>(real_dlsym(loader, name));
}

// Threads may race through here. None waits for another, because one of them may be inside a
// library's constructor, holding the dynamic linker's lock.
const Dispatch* make_entry_table() {
  void* const loader = find_loader();
  if (loader == nullptr) {
    warn_once("the program calls OpenCL, but no OpenCL loader can be found");
    std::abort();
  }
  auto table = std::make_unique<Dispatch>();
#define TACTUS_LOAD(call, parameters) load(loader, #call, table->call);
  TACTUS_OPENCL_HOOKS(TACTUS_LOAD)
  TACTUS_OPENCL_CALLS(TACTUS_LOAD)
#undef TACTUS_LOAD
  dlerror();  // An old loader lacks some functions. The program must not find that error.

  // A loader that has layers loads them on its first call. If it takes ours, the chain is already
  // behind it, and must not be put in front of it as well.
  cl_uint platforms = 0;
  table->clGetPlatformIDs(0, nullptr, &platforms);
  const Chain& chain = attach_chain(*table, trace::Entry::preload);
  return chain.entry == trace::Entry::preload ? &chain.table : table.release();
}

const Dispatch& entries() {
  const Dispatch* table = entry_table.load(std::memory_order_acquire);
  if (table == nullptr) {
    table = make_entry_table();
    entry_table.store(table, std::memory_order_release);
  }
  return *table;
}

template <typename Function>
struct Signature;

template <typename Returned, typename... Parameters>
struct Signature<Returned(Parameters...)> {
  using Result = Returned;
  template <std::size_t Index>
  using Parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;
};

}  // namespace

// The compiler checks each definition against the declaration in CL/cl.h, so a wrong count in the
// hook list does not build.
#define TACTUS_EACH_1(item, call) item(call, 0)
#define TACTUS_EACH_2(item, call) TACTUS_EACH_1(item, call), item(call, 1)
#define TACTUS_EACH_3(item, call) TACTUS_EACH_2(item, call), item(call, 2)
#define TACTUS_EACH_4(item, call) TACTUS_EACH_3(item, call), item(call, 3)
#define TACTUS_EACH_5(item, call) TACTUS_EACH_4(item, call), item(call, 4)
#define TACTUS_EACH_6(item, call) TACTUS_EACH_5(item, call), item(call, 5)
#define TACTUS_EACH_7(item, call) TACTUS_EACH_6(item, call), item(call, 6)
#define TACTUS_EACH_8(item, call) TACTUS_EACH_7(item, call), item(call, 7)
#define TACTUS_EACH_9(item, call) TACTUS_EACH_8(item, call), item(call, 8)
#define TACTUS_EACH_10(item, call) TACTUS_EACH_9(item, call), item(call, 9)
#define TACTUS_EACH_11(item, call) TACTUS_EACH_10(item, call), item(call, 10)
#define TACTUS_EACH_12(item, call) TACTUS_EACH_11(item, call), item(call, 11)
#define TACTUS_EACH_13(item, call) TACTUS_EACH_12(item, call), item(call, 12)
#define TACTUS_EACH_14(item, call) TACTUS_EACH_13(item, call), item(call, 13)
#define TACTUS_PARAMETER(call, index) Signature<decltype(::call)>::Parameter<index> argument##index
#define TACTUS_ARGUMENT(call, index) argument##index
#define TACTUS_EXPORT(call, parameters)                                     \
  extern "C" Signature<decltype(::call)>::Result call(                      \
      TACTUS_EACH_##parameters(TACTUS_PARAMETER, call)) {                   \
    return entries().call(TACTUS_EACH_##parameters(TACTUS_ARGUMENT, call)); \
  }
TACTUS_OPENCL_HOOKS(TACTUS_EXPORT)

void* find_hook(const char* name) {
#define TACTUS_NAME(call, parameters) {#call, reinterpret_cast<void*>(&(call))},
  const std::initializer_list<std::pair<std::string_view, void*>> hooks{
      TACTUS_OPENCL_HOOKS(TACTUS_NAME)};
  for (const auto& [hook_name, hook] : hooks) {
    if (hook_name == name) {
      return hook;
    }
  }
  return nullptr;
}

void note_opencl_use(const char* name) {
  if (find_hook(name) != nullptr || is_harmless_opencl_function(name)) {
    return;
  }
  void* const loader = find_loaded_loader();
  const bool is_opencls = loader != nullptr && real_dlsym(loader, name) != nullptr;
  dlerror();  // The program must not find our error there.
  if (is_opencls) {
    note_unknown_opencl_function(name);
  }
}

}  // namespace tactus::inject
