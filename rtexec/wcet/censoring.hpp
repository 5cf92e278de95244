#pragma once

// Samples that were clamped at a cap, or ended by a time-out. Pure.
// docs/wcet.md gives the rule and its limits.

#include <optional>
#include <span>

namespace tactus::wcet {

/// The highest samples, where they lie much closer together than those beneath them.
struct PileUp {
  /// Their median.
  double value = 0;
  std::size_t count = 0;
  /// Whether all have that value, and no jitter.
  bool is_exact = false;
};

std::optional<PileUp> find_censoring(std::span<const double> sorted);

}  // namespace tactus::wcet
