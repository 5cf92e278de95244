#include "core/device/build_options.hpp"

#include <algorithm>
#include <cctype>

namespace tactus::device {
namespace {

/// Takes the next word off the front of `options`. It is empty at their end.
std::string_view take_word(std::string_view& options) {
  const auto is_space = [](unsigned char letter) { return std::isspace(letter) != 0; };
  options.remove_prefix(std::ranges::find_if_not(options, is_space) - options.begin());
  std::size_t length = 0;
  bool is_quoted = false;
  while (length < options.size() && (is_quoted || !is_space(options[length]))) {
    is_quoted = is_quoted != (options[length] == '"');
    length += options.substr(length).starts_with("\\\"") ? 2 : 1;
  }
  const std::string_view word = options.substr(0, length);
  options.remove_prefix(length);
  return word;
}

}  // namespace

std::string BuildOption::unquoted() const {
  std::string text;
  for (std::size_t place = 0; place < value.size(); ++place) {
    if (value.substr(place).starts_with("\\\"")) {
      text += value[++place];
    } else if (value[place] != '"') {
      text += value[place];
    }
  }
  return text;
}

std::string BuildOption::macro_name() const {
  const std::string text = unquoted();
  return text.substr(0, text.find_first_of("(="));
}

std::vector<BuildOption> split_options(std::string_view options) {
  std::vector<BuildOption> all;
  for (std::string_view word = take_word(options); !word.empty(); word = take_word(options)) {
    const std::string_view flag = word.substr(0, 2);
    if (flag == "-D" || flag == "-U" || flag == "-I") {
      all.push_back({flag, word == flag ? take_word(options) : word.substr(flag.size())});
    } else {
      all.push_back({"", word});
    }
  }
  return all;
}

}  // namespace tactus::device
