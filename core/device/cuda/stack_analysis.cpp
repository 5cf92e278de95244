#include "core/device/cuda/stack_analysis.hpp"

#include <elf.h>

#include <algorithm>
#include <array>

#include "core/device/cuda/code_image.hpp"

namespace tactus::device::cuda {
namespace {

constexpr std::string_view unreadable = "has code that Tactus cannot read";
constexpr std::string_view has_calls = "calls a function that was not inlined, and may recurse";
constexpr std::string_view has_alloca = "is in a module that uses alloca";

/// The compiler's own routines, as for division and sines, which never recurse. In a cubin their
/// names follow the last '$'.
bool is_compilers_routine(std::string_view name) {
  name.remove_prefix(name.rfind('$') + 1);
  return name.starts_with("__internal_") || name.starts_with("__cuda_");
}

/// A cubin's sections. What is out of bounds is empty.
class Sections {
 public:
  explicit Sections(std::string_view cubin)
      : cubin_(cubin), header_(record_at<Elf64_Ehdr>(cubin, 0).value_or(Elf64_Ehdr{})) {}

  Elf64_Shdr at(std::size_t index) const {
    return record_at<Elf64_Shdr>(cubin_, header_.e_shoff + index * sizeof(Elf64_Shdr))
        .value_or(Elf64_Shdr{});
  }

  Elf64_Shdr named(std::string_view name) const {
    for (std::size_t index = 0; index < header_.e_shnum; ++index) {
      if (name_of(index) == name) {
        return at(index);
      }
    }
    return {};
  }

  std::string_view bytes_of(const Elf64_Shdr& section) const {
    return cubin_.substr(std::min(section.sh_offset, cubin_.size()), section.sh_size);
  }

  std::string_view text_in(std::size_t table, std::size_t offset) const {
    std::string_view texts = bytes_of(at(table));
    texts.remove_prefix(std::min(offset, texts.size()));
    return texts.substr(0, texts.find('\0'));
  }

  std::string_view name_of(std::size_t index) const {
    return text_in(header_.e_shstrndx, at(index).sh_name);
  }

 private:
  std::string_view cubin_;
  Elf64_Ehdr header_;
};

/// Only the unwinding tables show alloca: a kernel's common entry then names a frame pointer, after
/// the rules that all kernels have.
bool has_only_fixed_frames(std::string_view debug_frame) {
  using namespace std::string_view_literals;
  // In a kernel's entry, the register of the return address is -1.
  constexpr auto kernel_start = "\x03\x00\x04\x7c\xff\xff\xff\xff\x0f"sv;
  constexpr auto fixed_rules = "\x0c\x81\x80\x80\x28\x00\x08\xff\x81\x80\x28\x08\x81\x80\x80\x28"sv;
  for (std::size_t place = debug_frame.find(kernel_start); place != std::string_view::npos;
       place = debug_frame.find(kernel_start, place + 1)) {
    const std::string_view rules = debug_frame.substr(place + kernel_start.size());
    if (!rules.starts_with(fixed_rules) || !rules.substr(fixed_rules.size()).starts_with('\0')) {
      return false;
    }
  }
  return true;
}

/// A callee in another module leaves no symbol here, so only the instruction shows it. Since Volta
/// each has 16 bytes, and starts with its operation.
bool calls_through_register(std::string_view code) {
  constexpr std::size_t instruction_bytes = 16;
  constexpr std::uint16_t operation_bits = 0xfff;
  constexpr std::uint16_t relative_call_by_register = 0x344;
  for (std::size_t offset = 0; offset < code.size(); offset += instruction_bytes) {
    if ((record_at<std::uint16_t>(code, offset).value_or(0) & operation_bits) ==
        relative_call_by_register) {
      return true;
    }
  }
  return false;
}

/// The name that follows a call, after the list of results if there is one.
std::string_view name_after(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  if (text.starts_with('(')) {
    text.remove_prefix(text.find(')') + 1);
    text.remove_prefix(std::min(text.find_first_not_of(", \t\r\n"), text.size()));
  }
  return text.substr(0, text.find_first_of("(,; \t\r\n"));
}

/// Calls `visit` with the rest of the text after each word that is `word`, or starts with it and a
/// dot.
void for_each_word(std::string_view text, std::string_view word, auto visit) {
  for (std::size_t place = text.find(word); place != std::string_view::npos;
       place = text.find(word, place + 1)) {
    const std::string_view rest = text.substr(place + word.size());
    const bool starts_word = place == 0 || text.find_last_of(" \t\r\n;{:", place) == place - 1;
    if (starts_word && rest.find_first_of(".( \t\r\n") == 0) {
      visit(rest.substr(std::min(rest.find_first_of("( \t\r\n"), rest.size())));
    }
  }
}

}  // namespace

StackAnalysis::StackAnalysis() : doubt_about_all_(unreadable) {}

StackAnalysis::StackAnalysis(std::string_view image, unsigned capability) {
  const std::vector<std::string> code = code_for(image, capability);
  if (code.empty()) {
    doubt_about_all_ = unreadable;
  }
  for (const std::string& piece : code) {
    if (is_cubin(piece)) {
      add_cubin(piece);
    } else {
      add_ptx(piece);
    }
  }
}

void StackAnalysis::add_import(std::string_view function) {
  // The driver gives these a stack of their own.
  constexpr std::array harmless{"vprintf", "__assertfail", "cudaGraphKernelNodeSetEnabled"};
  uses_heap_ = uses_heap_ || function == "malloc";
  if (std::ranges::count(harmless, function) == 0 && !is_compilers_routine(function)) {
    doubt_about_all_ = "is in a module that calls " + std::string(function);
  }
}

void StackAnalysis::add_cubin(std::string_view cubin) {
  constexpr unsigned char kernel_flag = 0x10;
  constexpr std::string_view code_prefix = ".text.";
  const Sections sections(cubin);
  const Elf64_Shdr table = sections.named(".symtab");
  const std::string_view symbols = sections.bytes_of(table);
  const std::string_view debug_frame = sections.bytes_of(sections.named(".debug_frame"));
  if (debug_frame.empty() || symbols.empty()) {
    doubt_about_all_ = unreadable;
  } else if (!has_only_fixed_frames(debug_frame)) {
    doubt_about_all_ = has_alloca;
  }
  for (std::size_t offset = 0; const auto symbol = record_at<Elf64_Sym>(symbols, offset);
       offset += sizeof(Elf64_Sym)) {
    const std::string_view name = sections.text_in(table.sh_link, symbol->st_name);
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) {
      continue;
    }
    if ((symbol->st_other & kernel_flag) != 0) {
      if (calls_through_register(sections.bytes_of(sections.at(symbol->st_shndx)))) {
        doubts_.emplace(name, has_calls);
      }
      continue;
    }
    if (is_compilers_routine(name)) {
      continue;
    }
    const std::string_view section = sections.name_of(symbol->st_shndx);
    if (symbol->st_shndx == SHN_UNDEF) {
      add_import(name);
    } else if (section.starts_with(code_prefix) && name.starts_with('$')) {
      // Without separate compilation, each kernel's section has its own copy of what it calls.
      doubts_.emplace(section.substr(code_prefix.size()), has_calls);
    } else {
      doubt_about_all_ = "is in a module whose functions were compiled apart, and may recurse";
    }
  }
}

// The driver has yet to compile it, so the module is judged as a whole.
void StackAnalysis::add_ptx(std::string_view ptx) {
  if (ptx.find(".version") == std::string_view::npos) {
    doubt_about_all_ = unreadable;
  }
  for_each_word(ptx, "call", [&](std::string_view rest) {
    const std::string_view target = name_after(rest);
    add_import(target.starts_with('%') ? "through a pointer" : target);
  });
  for_each_word(ptx, "alloca", [&](std::string_view /*rest*/) { doubt_about_all_ = has_alloca; });
}

std::string StackAnalysis::doubt_about(std::string_view kernel) const {
  const auto found = doubts_.find(kernel);
  return found != doubts_.end() ? found->second : doubt_about_all_;
}

bool StackAnalysis::knows_all_kernels() const {
  return doubt_about_all_.empty() && doubts_.empty();
}

}  // namespace tactus::device::cuda
