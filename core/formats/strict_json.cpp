#include "core/formats/strict_json.hpp"

#include <sys/mman.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "core/base/words.hpp"

namespace tactus {
namespace {

/// The library's token is all that it has read since the last string or number, which may be most
/// of the file. It spells out the ends of lines.
std::string_view last_line_of(std::string_view token) {
  constexpr std::string_view line_feed = "<U+000A>";
  constexpr std::string_view carriage_return = "<U+000D>";
  while (token.ends_with(line_feed) || token.ends_with(carriage_return)) {
    token.remove_suffix(line_feed.size());
  }
  for (const std::string_view line_end : {line_feed, carriage_return}) {
    if (const std::size_t place = token.rfind(line_end); place != std::string_view::npos) {
      token.remove_prefix(place + line_end.size());
    }
  }
  return trimmed(token);
}

/// The library would keep the last of two equal keys, recurse without bound on deep values, and
/// take quadratic time over an object's keys.
class Inspector final : public nlohmann::json_sax<Json> {
 public:
  Inspector(const Path& path, std::string_view kind) : path_(path), kind_(kind) {}

  /// A little more than the library takes to hold what has been seen, without its long strings.
  std::uint64_t document_bytes() const {
    constexpr std::uint64_t value_bytes = 64;
    constexpr std::uint64_t key_bytes = 96;
    return values_ * value_bytes + keys_ * key_bytes;
  }

  bool null() override {
    return count_value();
  }

  bool boolean(bool /*value*/) override {
    return count_value();
  }

  bool number_integer(number_integer_t /*value*/) override {
    return count_value();
  }

  bool number_unsigned(number_unsigned_t /*value*/) override {
    return count_value();
  }

  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return count_value();
  }

  bool string(string_t& /*value*/) override {
    return count_value();
  }

  bool binary(binary_t& /*value*/) override {
    return count_value();
  }

  bool start_object(std::size_t /*size*/) override {
    return enter();
  }

  bool start_array(std::size_t /*size*/) override {
    return enter();
  }

  bool end_object() override {
    return leave();
  }

  bool end_array() override {
    return leave();
  }

  bool key(string_t& name) override {
    constexpr std::size_t most_keys = 1000;
    ++keys_;
    std::set<std::string>& keys = open_.back();
    if (!keys.insert(lower_case(name)).second) {
      fail("{}: the key \"{}\" stands twice in one object", path_.string(), excerpt(name));
    }
    if (keys.size() > most_keys) {
      fail("{} has more than {} keys in one object, which is the limit", path_.string(), most_keys);
    }
    return true;
  }

  bool parse_error(std::size_t /*place*/, const std::string& token,
                   const Json::exception& error) override {
    std::string detail = error.what();
    detail.erase(0, detail.find("] ") + 2);
    if (const std::size_t quote = detail.rfind('\'' + token + '\''); quote != std::string::npos) {
      detail.replace(quote + 1, token.size(), excerpt(last_line_of(token)));
    }
    fail("{} is not a {}: JSON {}", path_.string(), kind_, detail);
  }

 private:
  bool count_value() {
    constexpr std::uint64_t most_values = 20'000'000;
    if (++values_ > most_values) {
      fail("{} has more than {} values, which is the limit", path_.string(), most_values);
    }
    return true;
  }

  bool enter() {
    constexpr std::size_t deepest = 64;
    if (open_.size() == deepest) {
      fail("{} nests deeper than {} levels, which is the limit", path_.string(), deepest);
    }
    open_.emplace_back();
    return count_value();
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  const Path& path_;
  std::string_view kind_;
  /// The keys so far of each list and object that has not ended.
  std::vector<std::set<std::string>> open_;
  std::uint64_t values_ = 0;
  std::uint64_t keys_ = 0;
};

/// The library allocates in its destructors, so it would abort if memory ran out while it parsed.
void check_room(const Path& path, std::uint64_t bytes) {
  void* const room =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) {
    fail("{} would take about {} of memory to read, which is more than this process can have",
         path.string(), format_size(bytes));
  }
  ::munmap(room, bytes);
}

}  // namespace

Json parse_strictly(const Path& path, std::string_view text, std::string_view kind) {
  Inspector inspector(path, kind);
  Json::sax_parse(text, &inspector, Json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  check_room(path, inspector.document_bytes() + text.size());
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace tactus
