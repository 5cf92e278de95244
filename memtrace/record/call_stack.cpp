#include "memtrace/record/call_stack.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <limits>
#include <span>

#include "core/base/build_id.hpp"
#include "core/interpose/guest.hpp"
#include "memtrace/record/python_stack.hpp"
#include "memtrace/record/quick_unwinder.hpp"

namespace tactus::memtrace {
namespace {

using Backtrace = int(void** addresses, int room);
std::atomic<Backtrace*> libunwind_backtrace{nullptr};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* destination) {
  auto& stack = *static_cast<CallStack*>(destination);
  const std::uintptr_t address = _Unwind_GetIP(context);
  if (address == 0 || stack.depth == static_cast<int>(stack.addresses.size())) {
    return _URC_END_OF_STACK;
  }
  stack.addresses[stack.depth++] = reinterpret_cast<void*>(address);
  return _URC_NO_REASON;
}

// Holds only views, so that nothing can throw while the dynamic linker's lock is held.
struct ModuleSearch {
  std::uintptr_t address = 0;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::uintptr_t bias = 0;
  const char* name = nullptr;
  std::string_view build_id;
};

int inspect_module(dl_phdr_info* module, std::size_t /*size*/, void* state) {
  auto& search = *static_cast<ModuleSearch*>(state);
  search.start = std::numeric_limits<std::uintptr_t>::max();
  search.end = 0;
  search.build_id = {};
  for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const std::uintptr_t start = module->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD) {
      search.start = std::min(search.start, start);
      search.end = std::max(search.end, start + segment.p_memsz);
    } else if (segment.p_type == PT_NOTE && search.build_id.empty()) {
      search.build_id = find_build_id({reinterpret_cast<const char*>(start), segment.p_memsz});
    }
  }
  search.bias = module->dlpi_addr;
  search.name = module->dlpi_name;
  return static_cast<int>(search.address >= search.start && search.address < search.end);
}

// The report may run in another folder than the program did.
std::string absolute_path(const char* name) {
  if (*name == '\0') {
    return executable_path();
  }
  std::array<char, PATH_MAX> resolved{};
  return ::realpath(name, resolved.data()) != nullptr ? resolved.data() : name;
}

std::uint64_t unload_count() {
  std::uint64_t count = 0;
  const auto read_count = [](dl_phdr_info* module, std::size_t /*size*/, void* destination) {
    *static_cast<std::uint64_t*>(destination) = module->dlpi_subs;
    return 1;
  };
  dl_iterate_phdr(read_count, &count);
  return count;
}

void unwind_slowly(CallStack& stack) {
  stack.depth = 0;
  if (Backtrace* const backtrace = libunwind_backtrace) {
    stack.depth = backtrace(stack.addresses.data(), static_cast<int>(stack.addresses.size()));
  } else {
    _Unwind_Backtrace(add_frame, &stack);
  }
}

}  // namespace

void load_unwinder() {
  find_python();
  // libunwind takes a lock at the very end of a thread, which crashes under ThreadSanitizer.
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) {
    return;
  }
  // RTLD_LOCAL, because its _Unwind_* symbols would otherwise take over the program's exceptions.
  void* const library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    dlerror();  // The program must not find our error there.
    return;
  }
  libunwind_backtrace = reinterpret_cast<Backtrace*>(dlsym(library, "unw_backtrace"));
}

void capture_stack(CallStack& stack) {
  stack.unloads = unload_count();
  capture_python_frames(stack);
  if (!unwind_quickly(stack)) {
    unwind_slowly(stack);
    const std::span addresses(stack.addresses.data(), stack.depth);
    const auto evaluator = std::ranges::find_if(addresses, [&](const void* address) {
      return stack.is_in_evaluator(reinterpret_cast<std::uintptr_t>(address));
    });
    stack.depth = static_cast<int>(evaluator - addresses.begin());
  }
}

std::optional<LoadedModule> find_module(std::uintptr_t address) {
  ModuleSearch search{.address = address};
  if (dl_iterate_phdr(inspect_module, &search) == 0) {
    return std::nullopt;
  }
  return LoadedModule{search.start, search.end, search.bias, absolute_path(search.name),
                      std::string(search.build_id)};
}

}  // namespace tactus::memtrace
