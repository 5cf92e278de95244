#include <algorithm>

#include "apps/cli/help/syntax.hpp"
#include "core/device/catalog.hpp"
#include "tactus/error.hpp"

namespace tactus::cli {
namespace {

std::vector<std::string> values_of(const OptionSyntax& option) try {
  std::vector<std::string> values = option.choices;
  if (option.names.back().starts_with("--device")) {
    for (const device::DeviceInfo& info : device::list_devices()) {
      values.push_back(info.id);
    }
  }
  return values;
} catch (const Error&) {
  return {};
}

std::vector<std::string> candidates(const Syntax& syntax, const std::vector<std::string>& words) {
  std::vector<std::string> found;
  if (words.size() == 1) {
    for (const CommandSyntax& command : syntax) {
      found.push_back(command.name);
    }
    return words[0].starts_with('-') ? std::vector<std::string>{"--help", "--version"} : found;
  }
  const auto command = std::ranges::find(syntax, words[0], &CommandSyntax::name);
  const auto last = std::prev(words.end());
  if (command == syntax.end() || std::find(words.begin(), last, "--") != last) {
    return {};
  }
  for (const OptionSyntax& option : command->options) {
    if (option.names.empty()) {
      continue;
    }
    if (!option.value.empty() && std::ranges::count(option.names, *std::prev(last)) > 0) {
      return values_of(option);
    }
    if (const std::string joined = option.names.back() + '='; last->starts_with(joined)) {
      std::vector<std::string> values = values_of(option);
      for (std::string& value : values) {
        value.insert(0, last->find(',') == std::string::npos ? joined : "");
      }
      return values;
    }
    if (last->starts_with('-')) {
      found.insert(found.end(), option.names.begin(), option.names.end());
    }
  }
  return found;
}

}  // namespace

std::vector<std::string> completions(const Syntax& syntax, const std::vector<std::string>& words) {
  if (words.empty()) {
    return {};
  }
  // In a list, the items that are there already stay in front.
  const std::string settled = words.back().substr(0, words.back().rfind(',') + 1);
  std::vector<std::string> matches;
  for (const std::string& candidate : candidates(syntax, words)) {
    if ((settled + candidate).starts_with(words.back())) {
      matches.push_back(settled + candidate);
    }
  }
  return matches;
}

}  // namespace tactus::cli
