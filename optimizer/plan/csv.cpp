#include "optimizer/plan/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <unordered_map>

#include "core/base/fail.hpp"

namespace tactus::optimizer {
namespace {

using Fields = std::vector<std::string_view>;

std::string_view trimmed(std::string_view text, std::string_view edges = " \t") {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(edges)));
  return text.substr(0, text.find_last_not_of(edges) + 1);
}

std::string_view unquoted(std::string_view field) {
  const bool is_quoted = field.size() >= 2 && field.front() == '"' && field.back() == '"';
  return is_quoted ? field.substr(1, field.size() - 2) : field;
}

class Reader {
 public:
  Reader(const Path& path, std::string_view text) : path_(path), rest_(text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    rest_.remove_prefix(rest_.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  }

  CsvProblem read() {
    if (!next_row()) {
      fail("{} is empty; it needs the header id,lower,upper,size", path_.string());
    }
    read_header();
    CsvProblem problem{.rows = {row_without_offset()}};
    while (next_row()) {
      problem.items.push_back(read_item());
      problem.rows.push_back(row_without_offset());
    }
    return problem;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail("{}, line {}: {}", path_.string(), line_, problem);
  }

  bool next_row() {
    std::string_view row;
    while (row.empty() && !rest_.empty()) {
      const std::size_t end = std::min(rest_.find_first_of("\r\n"), rest_.size());
      row = trimmed(rest_.substr(0, end));
      rest_.remove_prefix(end);
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      ++line_;
      // A spreadsheet writes its empty rows so.
      if (trimmed(row, ", \t").empty()) {
        row = {};
      }
    }
    fields_.clear();
    bool is_in_quotes = false;
    for (std::size_t start = 0, place = 0; place <= row.size(); ++place) {
      if (place == row.size() || (row[place] == ',' && !is_in_quotes)) {
        fields_.push_back(trimmed(row.substr(start, place - start)));
        start = place + 1;
      } else if (row[place] == '"') {
        is_in_quotes = !is_in_quotes;
      }
    }
    if (is_in_quotes) {
      refuse("a quote is not closed");
    }
    return !row.empty();
  }

  void read_header() {
    std::optional<std::string> repeated;
    for (const std::string_view field : fields_) {
      std::string name(unquoted(field));
      std::ranges::transform(name, name.begin(),
                             [](unsigned char letter) { return std::tolower(letter); });
      if (!columns_.emplace(name, columns_.size()).second) {
        repeated = name;
      }
    }
    for (const char* name : {"id", "lower", "upper", "size"}) {
      if (!columns_.contains(name)) {
        refuse(
            fmt::format("there is no column '{}'; the first row must be the header "
                        "id,lower,upper,size, in UTF-8 "
                        "and with commas",
                        name));
      }
    }
    if (repeated) {
      refuse(fmt::format("there are two columns called {:?}", *repeated));
    }
  }

  std::string_view field(const char* column) const {
    const auto found = columns_.find(column);
    return found == columns_.end() ? "" : unquoted(fields_[found->second]);
  }

  std::int64_t number(const char* column) const {
    const std::string_view text = field(column);
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end()) {
      refuse(fmt::format("{} is {:?}, which is not a whole number of 64 bits", column, text));
    }
    return value;
  }

  Item read_item() {
    if (fields_.size() != columns_.size()) {
      refuse(
          fmt::format("it has {} fields, and the header has {}", fields_.size(), columns_.size()));
    }
    if (const auto [earlier, is_new] = lines_by_id_.emplace(field("id"), line_); !is_new) {
      refuse(fmt::format("the id {:?} is that of line {} too", field("id"), earlier->second));
    }
    // Leaving a buffer's gaps unused only costs room, but its alignment cannot be passed over.
    if (!field("alignment").empty() && number("alignment") != 1) {
      refuse(
          "alignments are not supported; round every size up to the largest, and drop the column");
    }
    const std::int64_t size = number("size");
    const std::int64_t lower = number("lower");
    const std::int64_t upper = number("upper");
    if (size < 0) {
      refuse("the size is negative");
    }
    if (upper < lower) {
      refuse(fmt::format("upper ({}) is below lower ({})", upper, lower));
    }
    if (__builtin_add_overflow(total_bytes_, size, &total_bytes_)) {
      refuse("the sizes so far add up to more than 63 bits hold");
    }
    // Flipping the sign's bit keeps the order of times that may be negative.
    const auto time = [](std::int64_t value) {
      return static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63;
    };
    return {static_cast<std::uint64_t>(size), {{time(lower), time(upper)}}};
  }

  std::string row_without_offset() const {
    Fields kept = fields_;
    if (const auto offset = columns_.find("offset"); offset != columns_.end()) {
      kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(offset->second));
    }
    return fmt::format("{}", fmt::join(kept, ","));
  }

  const Path& path_;
  std::string_view rest_;
  std::size_t line_ = 0;
  Fields fields_;
  std::map<std::string, std::size_t, std::less<>> columns_;
  std::unordered_map<std::string_view, std::size_t> lines_by_id_;
  std::int64_t total_bytes_ = 0;
};

}  // namespace

bool looks_like_csv(const Path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) {
    return path.extension() == ".csv";
  }
  const MappedFile file(path);
  const std::string_view first_line = file.bytes().substr(0, file.bytes().find('\n'));
  return !first_line.starts_with("TACTUS") && !first_line.starts_with('{') &&
         (path.extension() == ".csv" || first_line.find(',') != std::string_view::npos);
}

CsvProblem read_csv_problem(const Path& path) {
  const std::string text = read_file(path);
  return Reader(path, text).read();
}

std::string with_offsets(const CsvProblem& problem, const Packing& packing) {
  std::string text = problem.rows.front() + ",offset\n";
  for (std::size_t item = 0; item < problem.items.size(); ++item) {
    text += fmt::format("{},{}\n", problem.rows[item + 1], packing.offsets[item]);
  }
  return text;
}

}  // namespace tactus::optimizer
