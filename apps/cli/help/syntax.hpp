#pragma once

// The command line as plain data, from which the manual page and completions are made.

#include <string>
#include <vector>

namespace tactus::cli {

struct OptionSyntax {
  /// With their dashes. None for an operand.
  std::vector<std::string> names;
  /// What stands for its value. Empty for a flag.
  std::string value;
  std::vector<std::string> choices;
  std::string help;
};

struct CommandSyntax {
  std::string name;
  std::string summary;
  std::vector<OptionSyntax> options;
  bool wraps_program = false;
};

using Syntax = std::vector<CommandSyntax>;

/// Lines to type, for --help and the manual page.
std::vector<std::string> examples_of(const std::string& command);

/// In roff.
std::string manual_page(const Syntax& syntax);

/// What the last of the words after "tactus" may become. None where a file's name is due.
std::vector<std::string> completions(const Syntax& syntax, const std::vector<std::string>& words);

}  // namespace tactus::cli
