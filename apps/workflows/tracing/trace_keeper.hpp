#pragma once

#include <set>

#include "apps/workflows/tracing/part_watcher.hpp"
#include "core/formats/trace_file.hpp"
#include "core/formats/trace_segments.hpp"

namespace tactus::workflows {

/// While it lasts, it replaces each process's finished segments by what is to be kept of them. That
/// happens here, so that the traced program pays nothing for it.
class TraceKeeper {
 public:
  TraceKeeper(Path parts_folder, trace::KeepLimits limits);

  /// Stops it. Gives what has gone wrong, or nothing.
  std::string finish();

 private:
  /// Whether there was enough to do.
  bool thin(const Path& part);

  trace::KeepLimits limits_;
  std::set<Path> failed_parts_;
  std::string failure_;
  /// Last, so that its thread runs only while the other members exist.
  PartWatcher watcher_;
};

}  // namespace tactus::workflows
