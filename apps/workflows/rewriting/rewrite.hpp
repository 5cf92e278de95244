#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/formats/rewriting.hpp"

namespace tactus::workflows {

struct RewriteSettings {
  std::vector<std::string> inputs;
  std::string target = "discrete";
  std::vector<std::string> only;
  /// By rewriting::Change.
  std::array<bool, rewriting::change_names.size()> is_off{};
  std::vector<std::string> includes;
  std::vector<std::string> defines;
  std::string database;
};

/// Reads the inputs and any compilation database, so a wrong one is refused here.
rewriting::Request rewrite_request(const RewriteSettings& options);

/// One for each input. It writes no file. Throws if a source does not compile.
std::vector<rewriting::Output> rewrite_sources(const rewriting::Request& request);

/// Whether its steps only launch kernels: none allocates, frees, copies or waits.
bool is_fit_for_real_time(const rewriting::Output& file);

}  // namespace tactus::workflows
