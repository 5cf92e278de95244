#pragma once

// A command is one function. It throws Error for bad input, which ends in exit status 2.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/cli/common/output.hpp"
#include "apps/workflows/process/exit_status.hpp"

namespace tactus::cli {

using workflows::ExitStatus;

constexpr ExitStatus check_failed{.code = 1};
constexpr const char* default_trace = "tactus.trace";
constexpr const char* default_plan = "tactus.plan";

/// Tells each, and gives the status to end with.
inline ExitStatus report_failures(const std::vector<std::string>& failures) {
  for (const std::string& failure : failures) {
    tell(failure);
  }
  return failures.empty() ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
