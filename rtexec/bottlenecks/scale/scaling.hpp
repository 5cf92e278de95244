#pragma once

// How a kernel's time falls with the cores of a CPU device. See docs/classify.md.

#include <optional>

#include "tactus/loop_description.hpp"

namespace tactus::scale {

struct Run {
  std::size_t cores = 1;
  /// In rows of work-groups along the last dimension. With none, each core has one equal block.
  std::optional<std::size_t> chunk;
  double seconds = 0;
  /// The share of that time in which each core was at work.
  std::vector<double> loads;
};

struct Scaling {
  std::size_t rows = 0;
  /// The first is on one core.
  std::vector<Run> runs;

  double speed_up(const Run& run) const;
  double efficiency(const Run& run) const;
  /// By Karp and Flatt. Nothing for one core.
  std::optional<double> serial_fraction(const Run& run) const;
  /// The fastest of those that use their cores well. A gain within the noise takes no more of them,
  /// and no dynamic chunks.
  const Run& recommended() const;
};

/// `cores` are devices of one core each.
Scaling measure_scaling(const LoopDescription& loop, std::size_t kernel,
                        const std::vector<std::string>& cores);

}  // namespace tactus::scale
