#pragma once

// Each kind of memory is probed in a process of its own. A CPU device allocates from the process's
// heap, which remembers all that went before, and a driver's start-up can be measured only once.

#include <optional>
#include <string>

#include "apps/workflows/process/exit_status.hpp"
#include "apps/workflows/progress.hpp"
#include "core/device/catalog.hpp"
#include "core/formats/profile.hpp"

namespace tactus::workflows {

struct ProbeSettings {
  std::string device{device::default_device};
  std::string budget;
  std::optional<std::uint64_t> sequences;
  std::optional<std::uint64_t> seed;
};

struct WorkerResult {
  /// Empty if the worker failed, which it has then said, or was stopped.
  std::optional<Profile> profile;
  ExitStatus status;
};

/// `kind` may be empty for the device's ordinary kind.
WorkerResult probe_in_worker(const ProbeSettings& options, const std::string& kind,
                             const Progress& progress);

/// The worker's side. It leaves its profile in `output`.
ExitStatus run_probe_worker(const ProbeSettings& options, const std::string& kind,
                            const Path& output, const Progress& progress);

}  // namespace tactus::workflows
