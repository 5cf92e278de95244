#pragma once

#include "apps/cli/common/command.hpp"
#include "core/formats/rewriting.hpp"

namespace tactus::cli {

struct RewriteOptions {
  std::vector<std::string> inputs;
  std::string output;
  bool check = false;
  bool diff = false;
  std::string target = "discrete";
  std::vector<std::string> only;
  /// By rewriting::Change.
  std::array<bool, rewriting::change_names.size()> is_off{};
  std::vector<std::string> includes;
  std::vector<std::string> defines;
  std::string database;
};
ExitStatus rewrite_command(const RewriteOptions& options, const Output& output);

}  // namespace tactus::cli
