#pragma once

// Telling a table of samples from the titles above it.

#include <span>
#include <string>

#include "core/formats/table_rows.hpp"

namespace tactus::wcet {

struct TableStart {
  std::size_t row = 0;
  /// Whether that row is a header with a row of units under it.
  bool has_units = false;
};

/// The separator of a table that starts with the first row. `values` is a later row of values, or
/// empty if there is none.
char separator_of(std::string_view first, std::string_view values);

/// Which of a file's first rows starts the table. `column` is the one asked for, and may be empty.
TableStart table_start(std::span<const TableRows> rows, std::string_view column);

}  // namespace tactus::wcet
