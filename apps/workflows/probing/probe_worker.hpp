#pragma once

// Each kind of memory is probed in a process of its own. A CPU device allocates from the process's
// heap, which remembers all that went before, and a driver's start-up can be measured only once.

#include "apps/cli/commands.hpp"
#include "core/formats/profile.hpp"

namespace tactus::cli {

struct WorkerResult {
  /// Empty if the worker failed, which it has then said, or was stopped.
  std::optional<Profile> profile;
  ExitStatus status;
};

/// `kind` may be empty for the device's ordinary kind.
WorkerResult probe_in_worker(const ProbeOptions& options, const std::string& kind);

/// The worker's side.
ExitStatus run_probe_worker(const ProbeOptions& options);

}  // namespace tactus::cli
