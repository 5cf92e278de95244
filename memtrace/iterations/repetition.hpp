#pragma once

// Finds what repeats in a series of steps, though no two repetitions need be quite alike.

#include <cstdint>
#include <span>
#include <vector>

namespace tactus::memtrace {

struct Step {
  std::uint64_t time = 0;
  /// The longest that the host spent outside the driver since the step before.
  float gap_ns = 0;
  /// Names are small numbers.
  std::uint32_t name : 31 = 0;
  std::uint32_t waits : 1 = 0;
};

struct Repetition {
  /// The place of one and the same step in each iteration. It need not be the first.
  std::vector<std::uint32_t> anchors;
  /// How alike the stretches between anchors are, up to 1.
  double likeness = 0;
};

/// It has no anchors unless a third of the steps make up three iterations or more.
Repetition find_repetition(std::span<const Step> steps);

}  // namespace tactus::memtrace
