#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <memory>

#include "memtrace/analyze/lines.hpp"
#include "memtrace/analyze/names.hpp"

namespace tactus::memtrace {
namespace {

std::string demangle(const char* name) {
  return name != nullptr ? demangled(name) : "";
}

std::string function_name(Dwarf_Die* function) {
  Dwarf_Attribute attribute{};
  const char* const mangled =
      dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  return demangle(mangled != nullptr ? mangled : dwarf_diename(function));
}

Dwarf_Word number_of(Dwarf_Die* entry, unsigned key) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(entry, key, &attribute), &value);
  return value;
}

std::string full_path(Dwarf_Die* unit, const char* file) {
  if (file == nullptr) {
    return {};
  }
  Dwarf_Attribute attribute{};
  const char* const folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return *file == '/' || folder == nullptr ? file : std::string(folder) + "/" + file;
}

SourceLine call_of(Dwarf_Die* unit, Dwarf_Die* inlined) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) {
    return {};
  }
  const char* const file =
      dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr);
  return {.file = full_path(unit, file),
          .line = static_cast<unsigned>(number_of(inlined, DW_AT_call_line))};
}

// Units are searched one by one, because Clang writes no table of their address ranges.
Dwarf_Die* unit_at(Dwfl_Module* module, std::uint64_t address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias);
  while (unit != nullptr && dwarf_haspc(unit, address - bias) <= 0) {
    unit = dwfl_module_nextcu(module, unit, &bias);
  }
  return unit;
}

/// Collects the inlined calls round `address`, innermost first. Returns whether `scope` holds it.
bool find_inlined(Dwarf_Die* scope, Dwarf_Addr address, std::vector<Dwarf_Die>& calls) {
  Dwarf_Die child{};
  for (int end = dwarf_child(scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds = dwarf_haspc(&child, address) > 0;
    // A lambda's code lies outside the function that it is written in, so every scope is entered.
    if (find_inlined(&child, address, calls) || holds) {
      if (holds && tag == DW_TAG_inlined_subroutine) {
        calls.push_back(child);
      }
      return true;
    }
  }
  return false;
}

InlineChain look_up(Dwfl_Module* module, std::uint64_t address) {
  InlineChain chain(1);
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* const unit = unit_at(module, address, bias)) {
    if (Dwarf_Line* const row = dwarf_getsrc_die(unit, address - bias)) {
      int line = 0;
      dwarf_lineno(row, &line);
      chain.back().file = full_path(unit, dwarf_linesrc(row, nullptr, nullptr));
      chain.back().line = line;
    }
    std::vector<Dwarf_Die> calls;
    find_inlined(unit, address - bias, calls);
    for (Dwarf_Die& call : calls) {
      chain.back().function = function_name(&call);
      chain.push_back(call_of(unit, &call));
    }
  }
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* const name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped library the nearest symbol below an address is usually another function's.
  if (name != nullptr && offset < symbol.st_size) {
    chain.back().function = demangle(name);
  }
  return chain;
}

}  // namespace

std::vector<InlineChain> lines_by_libdw(const std::string& path,
                                        std::span<const std::uint64_t> addresses) {
  static const Dwfl_Callbacks callbacks{.find_debuginfo = dwfl_standard_find_debuginfo,
                                        .section_address = dwfl_offline_section_address};
  std::vector<InlineChain> chains(addresses.size());
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module* const module =
      dwfl_report_elf(session.get(), path.c_str(), path.c_str(), -1, 0, /*add_p_vaddr=*/true);
  dwfl_report_end(session.get(), nullptr, nullptr);
  for (std::size_t index = 0; module != nullptr && index < addresses.size(); ++index) {
    chains[index] = look_up(module, addresses[index]);
  }
  return chains;
}

}  // namespace tactus::memtrace
