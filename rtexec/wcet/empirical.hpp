#pragma once

// What the samples support with no model of the tail. Pure. docs/wcet.md gives the method.

#include <optional>
#include <span>
#include <vector>

#include "rtexec/wcet/samples.hpp"

namespace tactus::wcet {

constexpr double empirical_confidence = 0.95;

/// Samples as a distribution, with their order where that is known.
struct Observed {
  /// The highest first.
  std::vector<Tally> tallies;
  /// In the order of measurement. Empty for a histogram. A step that gave up is infinite.
  std::span<const double> series;
  /// How many of the highest were really longer than they read.
  std::uint64_t censored = 0;
  /// Samples that are not there at all, and may have been the longest.
  std::uint64_t missing = 0;

  static Observed of_series(std::span<const double> series);
  std::uint64_t count() const;
  /// That which has `above` samples above it, or the least.
  double value_at_rank(std::uint64_t above) const;
};

struct EmpiricalBound {
  double probability = 0;
  double value = 0;
};

struct MissWindow {
  std::size_t steps = 0;
  std::size_t most_misses = 0;
};

struct DeadlineMisses {
  double deadline = 0;
  std::uint64_t count = 0;
  /// How many of those were in a warm-up that the bounds leave out.
  std::uint64_t in_warm_up = 0;
  double rate = 0;
  double rate_bound = 1;
  /// These two need the samples' order.
  std::optional<std::size_t> longest_run;
  std::vector<MissWindow> windows;
};

struct Empirical {
  /// The number of independent samples that would say as much of the highest times.
  double effective_samples = 0;
  /// Empty if there is no bound at all.
  std::optional<double> lowest_probability;
  /// At each power of ten and each probability asked for, down to that. The rarest comes last.
  std::vector<EmpiricalBound> bounds;
  double lowest_asked = 1;
  /// For that probability, if these are too few and more would help.
  std::optional<double> samples_needed;
  std::optional<DeadlineMisses> misses;
};

Empirical bound_empirically(const Observed& observed, std::span<const double> probabilities);

/// Gives the most misses in any stretch of each of those numbers of steps.
DeadlineMisses count_misses(const Observed& observed, double deadline,
                            std::span<const std::size_t> windows);

}  // namespace tactus::wcet
