#pragma once

#include <optional>

#include "apps/workflows/process/child.hpp"
#include "core/base/files.hpp"

namespace tactus::workflows {

struct TracedRun {
  ChildResult child;
  /// How many of its processes used OpenCL.
  std::size_t processes = 0;
  /// Why the trace may have lost events, or empty.
  std::string warning;
};

/// Runs an injected program with the trace stage that `variable` switches on, and saves the trace.
/// `kept_bytes` is for the requested trace alone.
TracedRun run_traced(ChildSetup setup, const char* variable, const Path& trace,
                     std::optional<std::uint64_t> kept_bytes = {});

}  // namespace tactus::workflows
