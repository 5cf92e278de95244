#pragma once

// What `tactus loop --compare` prints.

#include "tactus/loop_description.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus {

struct ComparedTechnique {
  Technique technique = Technique::copy;
  /// Why it cannot run, or empty.
  std::string obstacle;
  Distribution latency;
  /// Whether three steps from the initial values give the bytes that `copy` gives.
  bool has_same_outputs = false;
};

struct TechniqueComparison {
  std::vector<ComparedTechnique> techniques;
  Technique lowest_tail = Technique::copy;
  /// Empty without coherent shared memory.
  std::optional<Distribution> bus_floor;
  /// Of a spin as long as the median of `lowest_tail`.
  Distribution host_noise;
  std::vector<std::string> refusals;
};

/// Times the loop's steps back to back, on its initial inputs, by every technique for one device.
/// Each row ends early after `most_time`. Throws for work that has state of its own and no `reset`.
TechniqueComparison compare_techniques(const LoopDescription& loop, std::uint64_t steps,
                                       std::chrono::nanoseconds most_time);

}  // namespace tactus
