#include "rtexec/wcet/table_start.hpp"

#include <algorithm>

#include "core/base/words.hpp"
#include "rtexec/wcet/quantities.hpp"

namespace tactus::wcet {
namespace {

struct TableShape {
  char separator = ',';
  std::size_t columns = 1;
  bool has_units = false;

  bool fits_values(std::string_view row) const {
    Fields fields;
    split_row(row, separator, fields);
    return fields.size() == columns && std::ranges::any_of(fields, is_number);
  }

  /// A unit must stand over a number, or "gemm,timeout,ms" would pass for a row of units.
  bool fits_units(std::string_view row, std::string_view values) const {
    Fields marks;
    Fields numbers;
    split_row(row, separator, marks);
    split_row(values, separator, numbers);
    if (marks.size() != numbers.size() || std::ranges::any_of(marks, is_number)) {
      return false;
    }
    for (std::size_t place = 0; place < marks.size(); ++place) {
      if (unit_marked(marks[place]) && is_number(numbers[place])) {
        return true;
      }
    }
    return false;
  }
};

/// The table's shape, if the first row can be the header of the second.
std::optional<TableShape> shape_under(std::string_view header, std::string_view values) {
  const char separator = separator_of(header, values);
  TableShape shape{separator == ' ' && is_number(unquoted(values)) ? '\n' : separator};
  Fields names;
  split_row(header, shape.separator, names);
  shape.columns = names.size();
  const bool is_header = !is_number(trimmed(header)) && std::ranges::none_of(names, is_number);
  return is_header && shape.fits_values(values) ? std::optional(shape) : std::nullopt;
}

/// The same for the first of two or more rows, where units may come before the values.
std::optional<TableShape> shape_from(std::span<const TableRows> rows) {
  auto shape = rows.size() > 2 ? shape_under(rows[0].row(), rows[2].row()) : std::nullopt;
  if (shape && shape->fits_units(rows[1].row(), rows[2].row())) {
    shape->has_units = true;
    return shape;
  }
  return shape_under(rows[0].row(), rows[1].row());
}

/// The first header that names the column. If no values follow any, it is the last that does, so
/// that the row under it is the one to be refused.
std::optional<TableStart> header_naming(std::span<const TableRows> rows, std::string_view column) {
  const auto is_wanted = [&](std::string_view name) {
    return same_in_any_case(name, column) || adds_unit(name, column);
  };
  Fields names;
  std::optional<TableStart> without_values;
  for (std::size_t place = 0; place + 1 < rows.size(); ++place) {
    const std::string_view row = rows[place].row();
    split_row(row, separator_of(row, rows[place + 1].row()), names);
    const bool names_it = std::ranges::any_of(names, is_wanted) || is_wanted(unquoted(row));
    if (!names_it || std::ranges::any_of(names, is_number)) {
      continue;
    }
    if (const auto shape = shape_from(rows.subspan(place))) {
      return TableStart{place, shape->has_units};
    }
    without_values = TableStart{place};
  }
  return without_values;
}

}  // namespace

char separator_of(std::string_view first, std::string_view values) {
  const std::string candidates = separators_in(first);
  Fields names;
  for (const char separator : candidates) {
    split_row(first, separator, names);
    if (TableShape{separator, names.size()}.fits_values(values)) {
      return separator;
    }
  }
  split_row(first, candidates.front(), names);
  const bool is_text = candidates.front() == ';' && !values.empty() &&
                       separators_in(values).find(';') == std::string::npos &&
                       std::ranges::none_of(names, is_number);
  if (is_text && candidates.ends_with(',')) {
    return ',';
  }
  // Under "a;b", "1,2" may be one number or two, so it is left to be refused.
  return is_text && separators_in(values) == " " ? ' ' : candidates.front();
}

TableStart table_start(std::span<const TableRows> rows, std::string_view column) {
  if (const auto named = column.empty() ? std::nullopt : header_naming(rows, column)) {
    return *named;
  }
  // Otherwise rows are titles only if they can be no part of the table.
  for (std::size_t place = 0; place + 1 < rows.size(); ++place) {
    const TableRows& header = rows[place];
    if (const auto shape = shape_from(rows.subspan(place))) {
      const bool has_unit = shape->has_units || !unit_in_name(header.row()).empty();
      // In one column, "timeout" under a header looks just like a header under a title.
      const bool may_be_value =
          shape->columns == 1 && !has_unit && header.line() == rows.front().line() + place;
      const auto may_belong = [&](const TableRows& above) {
        return shape->fits_values(above.row());
      };
      const bool is_doubtful = may_be_value || std::ranges::any_of(rows.first(place), may_belong);
      return is_doubtful ? TableStart{} : TableStart{place, shape->has_units};
    }
  }
  return {};
}

}  // namespace tactus::wcet
