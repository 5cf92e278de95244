#include "rtexec/step/work/word_reach.hpp"

#include <algorithm>
#include <cstdint>

namespace tactus::rtexec {

WordReach::WordReach(const device::Tokens& tokens,
                     const std::vector<device::FunctionText>& functions) {
  for (const device::FunctionText& function : functions) {
    for (std::size_t place = function.name + 1; place <= function.end; ++place) {
      // The sign that starts a directive is not the one that pastes.
      if (tokens[place].text != "#") {
        words_[tokens[function.name].text].insert(tokens[place].text);
      }
    }
  }
  for (std::size_t start = 0; start + 2 < tokens.size(); ++start) {
    if (tokens[start].text != "#" || tokens[start + 1].text != "define") {
      continue;
    }
    macros_.insert(tokens[start + 2].text);
    for (std::size_t place = start + 3;
         place < tokens.size() && tokens[place].directive == tokens[start].directive; ++place) {
      words_[tokens[start + 2].text].insert(tokens[place].text);
    }
  }
}

WordReach::Names WordReach::users_of(bool (*is_wanted)(std::string_view)) const {
  Names users;
  const auto leads_there = [&](std::string_view word) {
    return is_wanted(word) || users.contains(word);
  };
  for (std::size_t known = SIZE_MAX; known != users.size();) {
    known = users.size();
    for (const auto& [name, words] : words_) {
      if (std::ranges::any_of(words, leads_there)) {
        users.insert(name);
      }
    }
  }
  return users;
}

}  // namespace tactus::rtexec
