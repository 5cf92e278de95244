#pragma once

// Reads the syntax back from the parser, so that it is written only once.

#include <CLI/CLI.hpp>

#include "apps/cli/help/syntax.hpp"

namespace tactus::cli {

inline OptionSyntax syntax_of(const CLI::Option& option) {
  OptionSyntax syntax{.help = option.get_description()};
  for (const std::string& name : option.get_snames()) {
    syntax.names.push_back("-" + name);
  }
  for (const std::string& name : option.get_lnames()) {
    syntax.names.push_back("--" + name);
  }
  // As "TEXT:{auto,layer,preload}".
  const std::string type = option.get_type_name();
  if (option.get_positional()) {
    syntax.value = option.get_name();
  } else if (option.get_items_expected_max() > 0) {
    syntax.value = type.substr(0, type.find(':'));
  }
  if (const std::size_t open = type.find('{'); open != std::string::npos) {
    std::istringstream choices(type.substr(open + 1, type.find('}') - open - 1));
    for (std::string choice; std::getline(choices, choice, ',');) {
      syntax.choices.push_back(choice);
    }
  }
  if (!syntax.value.empty() && !option.get_default_str().empty()) {
    syntax.help += "; default: " + option.get_default_str();
  }
  return syntax;
}

inline CommandSyntax syntax_of(const CLI::App& command, bool wraps_program) {
  CommandSyntax syntax{command.get_name(), command.get_description(), {}, wraps_program};
  for (const CLI::Option* const option : command.get_options()) {
    const bool is_hidden = option->get_group().empty();
    if (!is_hidden) {
      syntax.options.push_back(syntax_of(*option));
    }
  }
  return syntax;
}

}  // namespace tactus::cli
