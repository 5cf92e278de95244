#pragma once

#include "apps/workflows/process/child.hpp"
#include "core/base/files.hpp"

namespace tactus::workflows {

/// A user's program, and the way to get between it and its driver.
struct Program {
  std::vector<std::string> command;
  /// "layer", "preload", or "auto" for both, of which the injected library uses the one that works.
  std::string via = "auto";
};

/// Starts the program with the injected library. `scratch` must last as long as it runs.
ChildSetup with_injection(const Program& program, const Path& scratch);

}  // namespace tactus::workflows
