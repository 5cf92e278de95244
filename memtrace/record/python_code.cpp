#include "memtrace/record/python_code.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>

#include "core/base/arithmetic.hpp"
#include "memtrace/record/content_digest.hpp"

namespace tactus::memtrace {
namespace {

void append_utf8(std::uint32_t character, std::string& text) {
  // Python keeps each byte of a file name that it cannot decode as one of these surrogates.
  const bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
  if (character < 0x80 || is_escaped_byte) {
    text += static_cast<char>(character & 0xff);
    return;
  }
  constexpr std::array<std::uint32_t, 4> lead_marks{0, 0xc0, 0xe0, 0xf0};
  int following = 1;
  following += character >= 0x800 ? 1 : 0;
  following += character >= 0x10000 ? 1 : 0;
  text += static_cast<char>(lead_marks[following] | character >> (6 * following));
  while (following-- > 0) {
    text += static_cast<char>(0x80 | (character >> (6 * following) & 0x3f));
  }
}

// By hand, because the C library's conversions follow the program's locale or load modules.
std::string utf8_of(const PythonText& text) {
  std::string converted;
  for (std::size_t offset = 0; offset < text.bytes.size(); offset += text.character_bytes) {
    std::uint32_t character = 0;
    std::memcpy(&character, text.bytes.data() + offset, text.character_bytes);
    append_utf8(character, converted);
  }
  return converted;
}

std::uint32_t line_or_none(std::int64_t line) {
  return static_cast<std::uint32_t>(std::max<std::int64_t>(line, 0));
}

std::vector<std::uint32_t> lines_from_byte_pairs(std::string_view table, std::int64_t line) {
  constexpr int no_line = -128;
  std::vector<std::uint32_t> lines;
  std::size_t end_bytes = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<std::int8_t>(table[1]);
    line += change == no_line ? 0 : change;
    end_bytes += static_cast<std::uint8_t>(table[0]);
    lines.resize(end_bytes / 2, change == no_line ? 0 : line_or_none(line));
  }
  return lines;
}

/// Six bits a byte, the lowest first, and the sign in the lowest bit.
std::int64_t signed_varint(std::string_view bytes) {
  constexpr std::size_t most_bytes = 6;
  std::int64_t value = 0;
  unsigned shift = 0;
  for (const char byte : bytes.substr(0, most_bytes)) {
    value |= std::int64_t{byte & 0x3f} << shift;
    shift += 6;
    if ((byte & 0x40) == 0) {
      break;
    }
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

/// Only an entry's first byte has its top bit set. It holds the entry's form and its length.
std::vector<std::uint32_t> lines_from_locations(std::string_view table, std::int64_t line) {
  constexpr int same_line = 10;
  constexpr int no_columns = 13;
  constexpr int long_form = 14;
  constexpr int no_location = 15;
  std::vector<std::uint32_t> lines;
  for (std::size_t offset = 0; offset < table.size(); ++offset) {
    const auto first = static_cast<std::uint8_t>(table[offset]);
    if ((first & 0x80) == 0) {
      continue;
    }
    const int form = first >> 3 & 0xf;
    if (form == no_columns || form == long_form) {
      line += signed_varint(table.substr(offset + 1));
    } else if (form > same_line && form < no_columns) {
      line += form - same_line;
    }
    lines.insert(lines.end(), (first & 7) + 1, form == no_location ? 0 : line_or_none(line));
  }
  return lines;
}

/// Never changed once it is published, and never freed.
struct KnownCode {
  explicit KnownCode(const CodeView& original)
      : file(original.file.bytes),
        function(original.function.bytes),
        line_table(original.line_table),
        view{{file, original.file.character_bytes},
             {function, original.function.character_bytes},
             line_table,
             original.first_line,
             original.format},
        code{utf8_of(view.file), utf8_of(view.function),
             view.format == LineTableFormat::locations
                 ? lines_from_locations(line_table, view.first_line)
                 : lines_from_byte_pairs(line_table, view.first_line)} {}

  std::string file;
  std::string function;
  std::string line_table;
  CodeView view;
  PythonCode code;
  const KnownCode* next = nullptr;
};

constexpr unsigned code_table_bits = 11;
using CodeTable = std::array<std::atomic<const KnownCode*>, 1 << code_table_bits>;

/// Each entry heads a list.
CodeTable codes_by_content;
CodeTable last_code_by_address;

std::atomic<const KnownCode*>& entry_for(CodeTable& table, std::uint64_t key) {
  return table[key * golden_multiplier >> (64 - code_table_bits)];
}

const KnownCode* find_or_add_code(const CodeView& code) {
  const std::uint64_t key = fast_digest(code.line_table) + 3 * fast_digest(code.file.bytes) +
                            5 * fast_digest(code.function.bytes) + code.first_line;
  std::atomic<const KnownCode*>& list = entry_for(codes_by_content, key);
  const KnownCode* head = list.load(std::memory_order_acquire);
  std::unique_ptr<KnownCode> added;
  do {
    for (const KnownCode* known = head; known != nullptr; known = known->next) {
      if (known->view == code) {
        return known;
      }
    }
    if (!added) {
      added = std::make_unique<KnownCode>(code);
    }
    added->next = head;
  } while (!list.compare_exchange_weak(head, added.get()));
  return added.release();
}

}  // namespace

const PythonCode& intern_code(const void* address, const CodeView& code) {
  std::atomic<const KnownCode*>& last =
      entry_for(last_code_by_address, reinterpret_cast<std::uintptr_t>(address));
  const KnownCode* known = last.load(std::memory_order_acquire);
  if (known == nullptr || known->view != code) {
    known = find_or_add_code(code);
    last.store(known, std::memory_order_release);
  }
  return known->code;
}

}  // namespace tactus::memtrace
