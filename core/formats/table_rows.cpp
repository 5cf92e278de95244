#include "core/formats/table_rows.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/base/words.hpp"

namespace tactus {
namespace {

/// Spreadsheets may drop the spaces before a formula's first character.
bool looks_like_formula(std::string_view text) {
  text = trimmed(text);
  if (text.find_first_of("=+-@") != 0) {
    return false;
  }
  const bool is_signed = text.starts_with('+') || text.starts_with('-');
  if (!is_signed || text.find_first_of(".0123456789") != 1) {
    return true;
  }
  std::string number(text.substr(1));
  std::ranges::replace(number, ',', '.');
  const char* const end = number.data() + number.size();
  double value = 0;
  return std::from_chars(number.data(), end, value).ptr != end;
}

}  // namespace

bool TableRows::next() {
  const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
  while (!rest_.empty()) {
    const std::string_view near = rest_.substr(0, mib + 1);
    row_ = {near.begin(), std::ranges::find_if(near, ends_line)};
    ++line_;
    if (row_.size() > mib) {
      refuse("it is longer than 1 MiB, which is the limit for a row");
    }
    rest_.remove_prefix(row_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
    // A spreadsheet writes its empty rows with their separators, and may quote the empty fields.
    if (row_.find_first_not_of(" \t,;\"") != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

void TableRows::refuse(std::string_view problem) const {
  fail("{}, line {}: {}", path_->string(), line_, problem);
}

std::string unquoted(std::string_view field) {
  field = trimmed(field);
  std::string text;
  if (field.size() >= 2 && field.front() == '"' && field.back() == '"') {
    field = field.substr(1, field.size() - 2);
    for (std::size_t pair = field.find("\"\""); pair != std::string_view::npos;
         pair = field.find("\"\"")) {
      text += field.substr(0, pair + 1);
      field.remove_prefix(pair + 2);
    }
  }
  text += field;
  if (text.starts_with('\'') && looks_like_formula(std::string_view(text).substr(1))) {
    text.erase(0, 1);
  }
  return text;
}

std::string as_cell(std::string_view text) {
  std::string cell = looks_like_formula(text) ? "'" : "";
  for (const char letter : text) {
    cell.append(letter == '"' ? 2 : 1, letter);
  }
  // A spreadsheet may split at any of these, and so start a cell inside this one.
  const bool has_separator = text.find_first_of(",;\t\"") != std::string_view::npos;
  return has_separator || trimmed(text) != text ? '"' + cell + '"' : cell;
}

bool is_summary_label(std::string_view field) {
  constexpr std::array<std::string_view, 21> labels{
      "total",  "totals", "subtotal", "sum",    "mean",    "average", "avg",
      "median", "min",    "minimum",  "max",    "maximum", "count",   "std",
      "stdev",  "stddev", "summe",    "gesamt", "somme",   "suma",    "totale"};
  field.remove_suffix(field.ends_with(':') ? 1 : 0);
  const std::string_view last_word = field.substr(field.rfind(' ') + 1);
  return std::ranges::any_of(labels,
                             [&](auto label) { return same_in_any_case(last_word, label); });
}

std::string separators_in(std::string_view row) {
  std::string separators;
  Fields fields;
  for (const char separator : {'\t', ';', ','}) {
    split_row(trimmed(row), separator, fields);
    if (fields.size() > 1) {
      separators += separator;
    }
  }
  return separators.empty() ? " " : separators;
}

bool split_row(std::string_view row, char separator, Fields& fields) {
  fields.clear();
  bool is_in_quotes = false;
  for (std::size_t start = 0, place = 0; place <= row.size(); ++place) {
    if (place < row.size() && (row[place] != separator || is_in_quotes)) {
      is_in_quotes = is_in_quotes != (row[place] == '"');
      continue;
    }
    std::string field = unquoted(row.substr(start, place - start));
    start = place + 1;
    if (separator != ' ' || !field.empty()) {
      fields.push_back(std::move(field));
    }
  }
  return !is_in_quotes;
}

}  // namespace tactus
