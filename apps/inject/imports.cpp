#include "apps/inject/imports.hpp"

#include <set>
#include <string>

#include "apps/inject/bindings.hpp"
#include "apps/inject/cuda_entries.hpp"
#include "apps/inject/preload.hpp"
#include "apps/inject/real_dlsym.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::inject {
namespace {

using Names = std::set<std::string>;

void add_imports(std::uintptr_t base, const ElfW(Dyn) * entries, Names& names) {
  const Bindings bindings = bindings_of(base, entries);
  for (const auto& [first, last] : {bindings.data, bindings.calls}) {
    for (const ElfW(Rela)* entry = first; entry != last; ++entry) {
      const ElfW(Sym)& symbol = bindings.symbols[ELF64_R_SYM(entry->r_info)];
      if (symbol.st_shndx == SHN_UNDEF && is_named_like_a_hook(bindings.names + symbol.st_name)) {
        names.emplace(bindings.names + symbol.st_name);
      }
    }
  }
}

int add_module(dl_phdr_info* module, std::size_t /*size*/, void* names) {
  for (std::size_t index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)& segment = module->dlpi_phdr[index];
    if (segment.p_type == PT_DYNAMIC) {
      attempt([&] {
        add_imports(module->dlpi_addr,
                    reinterpret_cast<const ElfW(Dyn)*>(module->dlpi_addr + segment.p_vaddr),
                    *static_cast<Names*>(names));
      });
    }
  }
  return 0;
}

void note_all(const Names& names) {
  for (const std::string& name : names) {
    note_direct_use(name.c_str());
  }
}

void note_new_module(const link_map* module) {
  Names names;
  attempt([&] { add_imports(module->l_addr, module->l_ld, names); });
  note_all(names);
}

}  // namespace

void (*on_new_module)(const link_map* module) = nullptr;

void watch_imports() noexcept {
  __atomic_store_n(&on_new_module, &note_new_module, __ATOMIC_RELEASE);
  // Gathered first, since a look-up must not be made under the lock of this walk.
  Names names;
  dl_iterate_phdr(add_module, &names);
  note_all(names);
}

void note_direct_use(const char* symbol) noexcept {
  attempt([&] { symbol[1] == 'u' ? note_cuda_use(symbol) : note_opencl_use(symbol); });
}

}  // namespace tactus::inject
