#pragma once

#include "apps/workflows/process/child.hpp"
#include "core/base/files.hpp"

namespace tactus::workflows {

struct TracedRun {
  ChildResult child;
  /// How many of its processes used OpenCL.
  std::size_t processes = 0;
};

/// Runs an injected program with the trace stage that `variable` switches on, and saves the trace.
TracedRun run_traced(ChildSetup setup, const char* variable, const Path& trace);

}  // namespace tactus::workflows
