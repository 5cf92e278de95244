#pragma once

#include "apps/workflows/tracing/part_watcher.hpp"
#include "core/formats/trace_file.hpp"

namespace tactus::workflows {

/// Reads the resident memory of each traced process from outside. The process itself can read only
/// in its calls, and may spend long between them, or be killed.
class ResidentSampler {
 public:
  explicit ResidentSampler(Path parts_folder);

  trace::SamplesByPart finish();

 private:
  struct Watched {
    Descriptor part;
    /// Closed once the process has gone, or if it is not in our namespace of process ids.
    Descriptor status;
    std::uint64_t peak_bytes = 0;
    /// Whether its latest sample shows only that it was still running, and gives way to the next.
    bool is_steady = false;
  };

  void visit(const Path& part);
  void sample(const Path& part, Watched& process);

  std::map<Path, Watched> watched_;
  trace::SamplesByPart samples_;
  /// Last, so that its thread runs only while the other members exist.
  PartWatcher watcher_;
};

}  // namespace tactus::workflows
