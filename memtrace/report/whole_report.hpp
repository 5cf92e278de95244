#pragma once

// The whole memory of a program, for people and for JSON.

#include "core/base/text_table.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// The rows that lead the report.
void add_total(const Report& report, TextTable& table);
/// With its heading, or empty.
std::string parts_text(const Report& report);
/// Label, size and cause of each part, the largest first.
Rows part_rows(const Report& report);
void add_whole_json(const Report& report, Json& document);
void note_whole(const Report& report, std::vector<std::string>& notes);

}  // namespace tactus::memtrace
