#pragma once

#include <link.h>

#include <cstring>
#include <string_view>

#include "core/base/arithmetic.hpp"

namespace tactus {

/// The GNU build id within an ELF note segment, or nothing.
inline std::string_view find_build_id(std::string_view notes) {
  constexpr std::size_t note_alignment = 4;
  constexpr std::string_view owner{"GNU\0", 4};
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t value_start = sizeof note + round_up(note.n_namesz, note_alignment);
    const std::size_t end = value_start + round_up(note.n_descsz, note_alignment);
    if (end > notes.size()) {
      break;
    }
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, note.n_namesz) == owner) {
      return notes.substr(value_start, note.n_descsz);
    }
    notes.remove_prefix(end);
  }
  return {};
}

}  // namespace tactus
