#pragma once

// The rows and fields of a table, as spreadsheets and other programs write them.

#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.hpp"

namespace tactus {

using Fields = std::vector<std::string>;

/// A header is looked for among this many rows.
constexpr int most_title_rows = 100;

/// Goes through a text's rows that are not empty. A copy goes on by itself.
class TableRows {
 public:
  /// Both must outlive it.
  TableRows(const Path& path, std::string_view text) : path_(&path), rest_(text) {}

  /// False at the end.
  bool next();

  std::string_view row() const {
    return row_;
  }

  std::size_t line() const {
    return line_;
  }

  /// Throws an error that names the file and the line.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  const Path* path_;
  std::string_view rest_;
  std::string_view row_;
  std::size_t line_ = 0;
};

/// A field's text: without the spaces and the quotes around it, with doubled quotes made single,
/// and without the apostrophe that `as_cell` adds.
std::string unquoted(std::string_view field);

/// The text as a field of a comma table. Where a spreadsheet would take it for a formula, it
/// follows an apostrophe.
std::string as_cell(std::string_view text);

/// Such as "Total" or "mean:", with which a spreadsheet starts a row under its table.
bool is_summary_label(std::string_view field);

/// Those of a tab, a semicolon and a comma that the row has outside quotes, in that order. If it
/// has none, a space. Only what the table should hold can tell which of several is its separator.
std::string separators_in(std::string_view row);

/// Gives each field `unquoted`. Spaces as separators may repeat. False if a quote is not closed.
bool split_row(std::string_view row, char separator, Fields& fields);

}  // namespace tactus
