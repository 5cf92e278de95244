#pragma once

// Our own copies of CPython's code objects, which outlast the interpreter's.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tactus::memtrace {

/// The characters of a `str`, as CPython keeps them.
struct PythonText {
  std::string_view bytes;
  unsigned character_bytes = 1;

  bool operator==(const PythonText&) const = default;
};

enum class LineTableFormat {
  /// Python 3.10: pairs of a length in bytes and a change of line.
  byte_pairs,
  /// Since 3.11: entries of varying length, which also have columns.
  locations,
};

/// All of a code object that decides how its frames are named.
struct CodeView {
  PythonText file;
  PythonText function;
  std::string_view line_table;
  std::int32_t first_line = 0;
  LineTableFormat format = LineTableFormat::locations;

  bool operator==(const CodeView&) const = default;
};

struct PythonCode {
  /// Both in UTF-8.
  std::string file;
  std::string function;
  /// For each two-byte unit of the bytecode; 0 where it has no line.
  std::vector<std::uint32_t> lines;
};

/// The one copy of the code with that content, which lasts as long as the process. `address` is
/// only a hint, because CPython gives a freed object's address to the next. It takes no lock.
const PythonCode& intern_code(const void* address, const CodeView& code);

}  // namespace tactus::memtrace
