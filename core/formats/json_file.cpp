#include "core/formats/json_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <sstream>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus {
namespace {

constexpr std::string_view format_prefix = "tactus-";
constexpr int deepest_nesting = 64;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column <= to.size(); ++column) {
      const bool same = std::tolower(letter) == std::tolower(to[column - 1]);
      const std::size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& known) {
  constexpr std::size_t largest_typo = 2;
  const auto typos = [word](std::string_view name) { return edit_distance(word, name); };
  const std::string_view nearest = std::ranges::min(known, {}, typos);
  if (typos(nearest) <= largest_typo) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("use one of: {}", fmt::join(known, ", "));
}

// The library would keep the last of two equal keys, and recurse without bound on deep input.
Json parse_strictly(const Path& path, std::string_view content) {
  std::vector<std::set<std::string>> keys_at_depth(deepest_nesting + 2);
  const auto watch = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > deepest_nesting) {
      fail("{} nests deeper than {} levels", path.string(), deepest_nesting);
    }
    if (event == Json::parse_event_t::object_start) {
      keys_at_depth[depth + 1].clear();
    } else if (event == Json::parse_event_t::key &&
               !keys_at_depth[depth].insert(parsed.get<std::string>()).second) {
      fail("{}: the key {} stands twice in one object", path.string(), parsed.dump());
    }
    // This pass keeps no object, because with a callback a list of them takes quadratic time.
    return event != Json::parse_event_t::object_end;
  };
  const Json discarded =
      Json::parse(content, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  return Json::parse(content, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

/// The library gives each number of a list a line of its own, which buries the rest of a file.
std::string join_number_lists(const std::string& indented) {
  std::istringstream lines(indented);
  std::string joined;
  bool after_number = false;
  for (std::string line; std::getline(lines, line);) {
    const std::string_view content = std::string_view(line).substr(line.find_first_not_of(' '));
    const bool is_number =
        std::string_view("-0123456789").find(content.front()) != std::string_view::npos;
    if (is_number || (after_number && content.front() == ']')) {
      joined.pop_back();
      joined += is_number && after_number ? " " : "";
      joined += content;
    } else {
      joined += line;
    }
    joined += '\n';
    after_number = is_number;
  }
  return joined;
}

std::string format_of(const Json& document) {
  const auto format = document.find("format");
  return format != document.end() && format->is_string() ? format->get<std::string>() : "";
}

}  // namespace

void refuse_kind(const Path& path, std::string_view content, std::string_view wanted) {
  if (content.empty()) {
    fail("{} is empty, not a {}", path.string(), wanted);
  }
  if (content.starts_with(trace::file_magic)) {
    fail("{} is a trace, not a {}", path.string(), wanted);
  }
  const std::string format = format_of(Json::parse(content, nullptr, /*allow_exceptions=*/false));
  if (format.starts_with(format_prefix)) {
    fail("{} is a {}, not a {}", path.string(), format.substr(format_prefix.size()), wanted);
  }
  fail("{} is not a Tactus {}", path.string(), wanted);
}

void refuse_version(const Path& path, std::string_view kind, std::uint64_t version,
                    unsigned newest_version) {
  fail("{} is a {} of format version {}; this Tactus reads versions 1 to {}", path.string(), kind,
       version, newest_version);
}

JsonField JsonField::open_written(const Path& path, std::string_view kind,
                                  unsigned newest_version) {
  const std::string content = read_file(path);
  if (content.empty() || content.starts_with(trace::file_magic)) {
    refuse_kind(path, content, kind);
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    fail("{} is saved as UTF-16; save it as UTF-8", path.string());
  }
  std::shared_ptr<const Json> document;
  try {
    document = std::make_shared<Json>(parse_strictly(path, content));
  } catch (const Json::exception& error) {
    const std::string_view detail = error.what();
    fail("{} is not a {}: JSON {}", path.string(), kind, detail.substr(detail.find("] ") + 2));
  }
  const std::string format = format_of(*document);
  if (!document->is_object() ||
      (!format.empty() && format != fmt::format("{}{}", format_prefix, kind))) {
    refuse_kind(path, content, kind);
  }
  JsonField root(document, path.string(), "");
  const auto version = root.find("version");
  if (version && (version->count() == 0 || version->count() > newest_version)) {
    refuse_version(path, kind, version->count(), newest_version);
  }
  return root;
}

JsonField JsonField::open_stored(const Path& path, std::string_view kind, unsigned newest_version) {
  JsonField root = open_written(path, kind, newest_version);
  if (format_of(*root.value_).empty() || !root.find("version")) {
    fail("{} is not a Tactus {}", path.string(), kind);
  }
  return root;
}

JsonField::JsonField(std::shared_ptr<const Json> value, std::string file, std::string place)
    : value_(std::move(value)), file_(std::move(file)), place_(std::move(place)) {}

JsonField JsonField::child(const Json& value, std::string place) const {
  return {std::shared_ptr<const Json>(value_, &value), file_, std::move(place)};
}

void JsonField::refuse(std::string_view problem) const {
  fail("{}: {}{}{}", file_, place_, place_.empty() ? "" : ": ", problem);
}

void JsonField::expect(bool satisfied, std::string_view wanted) const {
  if (!satisfied) {
    const std::string found = value_->is_structured() ? value_->type_name() : value_->dump();
    refuse(fmt::format("expected {}, found {}", wanted, found));
  }
}

std::optional<JsonField> JsonField::find(std::string_view key) const {
  expect(is_object(), "an object");
  const auto found = value_->find(std::string(key));
  if (found == value_->end() || found->is_null()) {
    return std::nullopt;
  }
  return child(*found, fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key));
}

JsonField JsonField::at(std::string_view key) const {
  auto found = find(key);
  if (!found) {
    refuse(fmt::format("'{}' is missing", key));
  }
  return *std::move(found);
}

std::vector<JsonField> JsonField::items() const {
  expect(is_list(), "a list");
  std::vector<JsonField> fields;
  for (const Json& item : *value_) {
    fields.push_back(child(item, fmt::format("{}[{}]", place_, fields.size())));
  }
  return fields;
}

std::vector<JsonField> JsonField::items_or_none(std::string_view key) const {
  const auto list = find(key);
  return list ? list->items() : std::vector<JsonField>();
}

std::vector<std::string> JsonField::keys() const {
  expect(is_object(), "an object");
  std::vector<std::string> names;
  for (const auto& entry : value_->items()) {
    names.push_back(entry.key());
  }
  return names;
}

void JsonField::allow_keys(const std::vector<std::string_view>& known) const {
  for (const std::string& key : keys()) {
    if (std::ranges::find(known, key) == known.end()) {
      refuse(fmt::format("unknown key '{}'; {}", key, suggest(key, known)));
    }
  }
}

bool JsonField::is_null() const {
  return value_->is_null();
}

bool JsonField::is_flag() const {
  return value_->is_boolean();
}

bool JsonField::is_list() const {
  return value_->is_array();
}

bool JsonField::is_text() const {
  return value_->is_string();
}

bool JsonField::is_object() const {
  return value_->is_object();
}

std::string JsonField::text() const {
  expect(is_text(), "text in quotes");
  return value_->get<std::string>();
}

bool JsonField::flag() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double JsonField::number() const {
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

long double JsonField::exact_number() const {
  if (value_->is_number_unsigned()) {
    return value_->get<std::uint64_t>();
  }
  return value_->is_number_integer() ? static_cast<long double>(value_->get<std::int64_t>())
                                     : number();
}

std::uint64_t JsonField::count() const {
  if (value_->is_number_unsigned()) {
    return value_->get<std::uint64_t>();
  }
  // 1e6 and 32.0 are whole numbers too.
  constexpr double largest_exact = 0x1p53;
  const double value = value_->is_number() ? number() : -1;
  expect(value >= 0 && value <= largest_exact && value == std::floor(value),
         "a whole number, 0 or more");
  return static_cast<std::uint64_t>(value);
}

std::uint64_t JsonField::count(std::uint64_t least, std::uint64_t most) const {
  const std::uint64_t value = count();
  expect(value >= least && value <= most, fmt::format("a number from {} to {}", least, most));
  return value;
}

std::uint64_t JsonField::size() const {
  if (!is_text()) {
    return count();
  }
  try {
    return parse_size(text());
  } catch (const Error& error) {
    refuse(error.what());
  }
}

Nanoseconds JsonField::duration() const {
  expect(is_text() || value_->is_number(), "a time such as \"250us\"");
  try {
    return parse_duration(is_text() ? text() : value_->dump());
  } catch (const Error& error) {
    refuse(error.what());
  }
}

std::size_t JsonField::choice(const std::vector<std::string_view>& names) const {
  const std::string word = text();
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    refuse(fmt::format("unknown value '{}'; {}", word, suggest(word, names)));
  }
  return found - names.begin();
}

Json new_document(std::string_view kind, unsigned version) {
  return {{"format", fmt::format("{}{}", format_prefix, kind)}, {"version", version}};
}

void write_json(const Path& path, const Json& document) {
  // Paths and symbols come from other programs and need not be UTF-8.
  write_file(path, join_number_lists(document.dump(2, ' ', false, Json::error_handler_t::replace)));
}

}  // namespace tactus
