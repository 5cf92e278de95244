#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/probing/probe_worker.hpp"

namespace tactus::cli {

struct ProbeOptions : workflows::ProbeSettings {
  std::vector<std::string> kinds;
  std::string profile;
  std::string html;
  /// Sizes to give the cost of.
  std::vector<std::string> requests;
  /// A saved profile to show instead of probing.
  std::string shown;
  /// One saved profile to compare with a new probe, or two to compare with each other.
  std::vector<std::string> compared;
  /// Set only for the process that probes one kind: where it leaves its profile.
  std::string worker_output;
};
ExitStatus probe_command(const ProbeOptions& options, const Output& output);

}  // namespace tactus::cli
