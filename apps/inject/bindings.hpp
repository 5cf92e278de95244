#pragma once

// What a loaded module binds by name. All is static, so that a file that is built without
// sanitizers has a copy of its own.

#include <link.h>

#include <cstdint>

namespace tactus::inject {

struct Relocations {
  const ElfW(Rela) * first = nullptr;
  const ElfW(Rela) * last = nullptr;
};

struct Bindings {
  std::uintptr_t base = 0;
  Relocations data;
  /// Those of the procedure linkage table.
  Relocations calls;
  const ElfW(Sym) * symbols = nullptr;
  const char* names = nullptr;
};

[[maybe_unused]] static Bindings bindings_of(std::uintptr_t base, const ElfW(Dyn) * entries) {
  Bindings found{base};
  std::size_t data_count = 0;
  std::size_t call_count = 0;
  std::size_t unnamed = 0;
  for (const ElfW(Dyn)* entry = entries; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const std::uintptr_t value = entry->d_un.d_val;
    // The dynamic linker adds the module's base only where this section can be written.
    const std::uintptr_t address = value < base ? base + value : value;
    if (entry->d_tag == DT_RELA) {
      found.data.first = reinterpret_cast<const ElfW(Rela)*>(address);
    } else if (entry->d_tag == DT_RELASZ) {
      data_count = value / sizeof(ElfW(Rela));
    } else if (entry->d_tag == DT_RELACOUNT) {
      unnamed = value;
    } else if (entry->d_tag == DT_JMPREL) {
      found.calls.first = reinterpret_cast<const ElfW(Rela)*>(address);
    } else if (entry->d_tag == DT_PLTRELSZ) {
      call_count = value / sizeof(ElfW(Rela));
    } else if (entry->d_tag == DT_SYMTAB) {
      found.symbols = reinterpret_cast<const ElfW(Sym)*>(address);
    } else if (entry->d_tag == DT_STRTAB) {
      found.names = reinterpret_cast<const char*>(address);
    }
  }
  found.data.last = found.data.first + data_count;
  found.data.first += unnamed;
  found.calls.last = found.calls.first + call_count;
  return found;
}

}  // namespace tactus::inject
