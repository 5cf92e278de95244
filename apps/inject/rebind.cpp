// Hand-made loaders keep the driver's functions in variables of the same names. The dynamic linker
// binds those to our preloaded functions, and setting one would write to our code. This file binds
// them back. It runs before we or a sanitizer are initialised, so it is built without sanitizers,
// and needs no constructor.

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstdint>

#include "apps/inject/bindings.hpp"
#include "apps/inject/imports.hpp"
#include "apps/inject/real_dlsym.hpp"

// NOLINTBEGIN(readability-identifier-naming): the linker's names.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[];
extern "C" __attribute__((visibility("hidden"))) const char __etext[];
// NOLINTEND(readability-identifier-naming)

namespace tactus::inject {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t copy_relocation = R_X86_64_COPY;
#else
constexpr std::uint32_t copy_relocation = R_AARCH64_COPY;
#endif

Bindings module_bindings(const link_map* module) {
  return bindings_of(module->l_addr, module->l_ld);
}

bool is_our_code(std::uintptr_t address) {
  return address >= reinterpret_cast<std::uintptr_t>(__ehdr_start) &&
         address < reinterpret_cast<std::uintptr_t>(__etext);
}

bool are_equal(const char* one, const char* other) {
  while (*one != '\0' && *one == *other) {
    ++one;
    ++other;
  }
  return *one == *other;
}

/// A variable's owner sets it, so it is among the names that the owner binds.
std::uintptr_t variable_in(const Bindings& bindings, const char* name) {
  for (const ElfW(Rela)* entry = bindings.data.first; entry != bindings.data.last; ++entry) {
    const ElfW(Sym)& symbol = bindings.symbols[ELF64_R_SYM(entry->r_info)];
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
        are_equal(bindings.names + symbol.st_name, name)) {
      return bindings.base + symbol.st_value;
    }
  }
  return 0;
}

/// As the dynamic linker would have found it: in the global scope, or else among the libraries that
/// were opened with its user, or before.
std::uintptr_t find_variable(const link_map* user, const char* name) {
  auto found = reinterpret_cast<std::uintptr_t>(real_dlsym(RTLD_NEXT, name));
  dlerror();  // The program must not find our error there.
  for (const link_map* module = user; module != nullptr && found == 0; module = module->l_next) {
    found = variable_in(module_bindings(module), name);
  }
  for (const link_map* module = user; module != nullptr && found == 0; module = module->l_prev) {
    found = variable_in(module_bindings(module), name);
  }
  return found;
}

// The page stays writable, because it may have been so and nothing cheap tells.
void overwrite(std::uintptr_t* slot, std::uintptr_t value) {
  const std::uintptr_t page_bytes = getauxval(AT_PAGESZ);
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(slot) / page_bytes * page_bytes;
  if (mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ | PROT_WRITE) == 0) {
    *slot = value;
  }
}

void rebind(const link_map* module) {
  const Bindings bindings = module_bindings(module);
  for (const ElfW(Rela)* entry = bindings.data.first; entry != bindings.data.last; ++entry) {
    const ElfW(Sym)& symbol = bindings.symbols[ELF64_R_SYM(entry->r_info)];
    const char* const name = bindings.names + symbol.st_name;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_size > sizeof(void*) ||
        !is_named_like_a_hook(name)) {
      continue;
    }
    auto* const slot = reinterpret_cast<std::uintptr_t*>(bindings.base + entry->r_offset);
    if (ELF64_R_TYPE(entry->r_info) == copy_relocation) {
      // The program has a copy of the variable, whose first value was taken from our code.
      const auto* const original = static_cast<std::uintptr_t*>(real_dlsym(RTLD_NEXT, name));
      if (original != nullptr) {
        overwrite(slot, *original);
      }
    } else if (is_our_code(*slot)) {
      if (const std::uintptr_t variable = find_variable(module, name)) {
        overwrite(slot, variable);
      }
    }
  }
}

}  // namespace
}  // namespace tactus::inject

// The C library's start-up code calls this, where it exists, before each module's constructors.
// By then all the modules that were loaded together are bound, and no other thread is loading any.
extern "C" void __gmon_start__() {  // NOLINT(readability-identifier-naming)
  using namespace tactus::inject;
  const link_map* const program = _r_debug.r_map;
  // dladdr would tell too, but reads every symbol of the module.
  const auto address = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0));
  const link_map* caller = program;
  for (const link_map* module = program; module != nullptr; module = module->l_next) {
    if (module->l_addr <= address &&
        (module->l_addr > caller->l_addr || caller->l_addr > address)) {
      caller = module;
    }
  }
  if (caller != program) {
    rebind(caller);
    if (auto* const watcher = __atomic_load_n(&on_new_module, __ATOMIC_ACQUIRE)) {
      watcher(caller);
    }
  }
  // The program starts last, but libraries' constructors use its copies of their variables.
  static bool has_seen_program = false;
  if (!has_seen_program && program != nullptr) {
    has_seen_program = true;
    rebind(program);
  }
}
