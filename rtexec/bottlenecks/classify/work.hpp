#pragma once

// What a launch asks of each resource, worked out from a few of its work-groups. Pure.

#include <optional>

#include "rtexec/bottlenecks/classify/ceilings.hpp"
#include "rtexec/kernels/access/footprint.hpp"

namespace tactus::classify {

struct Work {
  /// In the units of the ceilings.
  ByResource amounts;
  double near_cache_bytes = 0;
  /// Every byte that it reads or writes, once.
  double least_bytes = 0;
  /// Whether data decides the count of a loop, or where an access goes.
  bool has_open_loops = false;
  bool has_scattered_moves = false;
};

struct WorkQuestion {
  const summary::Kernel& kernel;
  access::Launch launch;
  /// By parameter.
  std::vector<double> buffer_bytes;
  double cache_bytes = 0;
  /// The iterations of a loop whose count data decides.
  double open_iterations = 1;
};

Work count_work(const WorkQuestion& question);

}  // namespace tactus::classify
