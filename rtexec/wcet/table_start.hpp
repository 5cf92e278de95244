#pragma once

// Telling a table of samples from the titles above it.

#include <span>
#include <string>
#include <vector>

#include "core/formats/table_rows.hpp"

namespace tactus::wcet {

/// Which of a file's first rows starts the table. `column` is the one asked for, and may be empty.
std::size_t table_start(std::span<const TableRows> rows, std::string_view column);

/// If `units` is a row of units and `above` has their columns' names, gives names such as
/// "time (us)". Otherwise gives none.
std::vector<std::string> names_with_units(std::string_view above, std::string_view units);

}  // namespace tactus::wcet
