#pragma once

#include "apps/workflows/process/child.hpp"
#include "core/base/files.hpp"

namespace tactus::workflows {

/// A user's program, and how its calls are intercepted.
struct Program {
  std::vector<std::string> command;
  /// "layer", "preload", or "auto" for both, of which the injected library uses the one that works.
  std::string via = "auto";
  /// For a program that takes no other type of OpenCL device.
  bool as_gpu = false;
};

/// Starts the program with the injected library. `scratch` must last as long as it runs.
ChildSetup with_injection(const Program& program, const Path& scratch);

/// Leads the program's ranges, NVTX's and those of <tactus/marker.h>, to the injected library.
void trace_ranges(ChildSetup& setup, const Path& scratch);

}  // namespace tactus::workflows
