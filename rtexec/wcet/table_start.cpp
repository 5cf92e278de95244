#include "rtexec/wcet/table_start.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/words.hpp"
#include "rtexec/wcet/quantities.hpp"

namespace tactus::wcet {
namespace {

struct TableShape {
  char separator = ',';
  std::size_t columns = 1;

  bool fits_values(std::string_view row) const {
    Fields fields;
    split_row(row, separator, fields);
    return fields.size() == columns && std::ranges::any_of(fields, is_number);
  }
};

/// The table's shape, if the first row can be the header of the second.
std::optional<TableShape> shape_under(std::string_view header, std::string_view values) {
  const char separator = separator_of(header);
  TableShape shape{separator == ' ' && is_number(unquoted(values)) ? '\n' : separator};
  Fields names;
  split_row(header, shape.separator, names);
  shape.columns = names.size();
  const bool is_header = !is_number(trimmed(header)) && std::ranges::none_of(names, is_number);
  return is_header && shape.fits_values(values) ? std::optional(shape) : std::nullopt;
}

/// The first row that names the column, if it is a header.
std::optional<std::size_t> header_naming(std::span<const TableRows> rows, std::string_view column) {
  const auto is_wanted = [&](std::string_view name) {
    return same_in_any_case(name, column) || adds_unit(name, column);
  };
  Fields names;
  for (std::size_t place = 0; place + 1 < rows.size(); ++place) {
    const std::string_view row = rows[place].row();
    split_row(row, separator_of(row), names);
    if (std::ranges::any_of(names, is_wanted)) {
      return shape_under(row, rows[place + 1].row()) ? std::optional(place) : std::nullopt;
    }
  }
  return std::nullopt;
}

std::string_view without_brackets(std::string_view text) {
  const bool has_them = (text.starts_with('(') && text.ends_with(')')) ||
                        (text.starts_with('[') && text.ends_with(']'));
  return has_them ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::size_t table_start(std::span<const TableRows> rows, std::string_view column) {
  if (const auto named = column.empty() ? std::nullopt : header_naming(rows, column)) {
    return *named;
  }
  // Otherwise rows are titles only if they can be no part of the table.
  for (std::size_t place = 0; place + 1 < rows.size(); ++place) {
    const TableRows& header = rows[place];
    if (const auto shape = shape_under(header.row(), rows[place + 1].row())) {
      const bool is_named = !unit_in_name(header.row()).empty() || !column.empty();
      // In one column, "timeout" under a header looks just like a header under a title.
      const bool may_be_value =
          shape->columns == 1 && !is_named && header.line() == rows.front().line() + place;
      const auto may_belong = [&](const TableRows& above) {
        return shape->fits_values(above.row());
      };
      return may_be_value || std::ranges::any_of(rows.first(place), may_belong) ? 0 : place;
    }
  }
  return 0;
}

std::vector<std::string> names_with_units(std::string_view above, std::string_view units) {
  Fields names;
  Fields marks;
  split_row(above, separator_of(units), names);
  split_row(units, separator_of(units), marks);
  if (names.size() != marks.size()) {
    return {};
  }
  std::vector<std::string> joined;
  for (std::size_t place = 0; place < names.size(); ++place) {
    const std::string_view mark = without_brackets(marks[place]);
    if (mark.empty() || mark == "-" || mark == "#") {
      joined.emplace_back(names[place]);
      continue;
    }
    const auto unit = unit_named(mark);
    // Two units for one column are not for us to choose between.
    if (!unit || names[place].empty() || !unit_in_name(names[place]).empty()) {
      return {};
    }
    joined.push_back(fmt::format("{} ({})", names[place], *unit));
  }
  return joined;
}

}  // namespace tactus::wcet
