#pragma once

// Which functions and macros of a kernel source come to a word, directly or through each other.

#include <map>
#include <set>

#include "core/device/kernel_text.hpp"

namespace tactus::rtexec {

class WordReach {
 public:
  using Names = std::set<std::string_view>;

  /// The source of the tokens must outlive it.
  WordReach(const device::Tokens& tokens, const std::vector<device::FunctionText>& functions);

  Names users_of(bool (*is_wanted)(std::string_view word)) const;

  bool is_macro(std::string_view name) const {
    return macros_.contains(name);
  }

 private:
  /// The words in each function and macro.
  std::map<std::string_view, Names> words_;
  Names macros_;
};

}  // namespace tactus::rtexec
