#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/rewriting/rewrite.hpp"

namespace tactus::cli {

struct RewriteOptions : workflows::RewriteSettings {
  std::string output;
  bool check = false;
  bool diff = false;
};
ExitStatus rewrite_command(const RewriteOptions& options, const Output& output);

}  // namespace tactus::cli
