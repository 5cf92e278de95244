#pragma once

// Where the tail starts. Pure.

#include "rtexec/wcet/checks.hpp"

namespace tactus::wcet {

/// Above it the variance is infinite, and a bound would be years.
constexpr double heaviest_shape = 0.5;
constexpr std::size_t fewest_peaks = 30;
/// A tail is at most this share of the samples.
constexpr std::size_t samples_for_a_peak = 4;

struct Peaks {
  double threshold = 0;
  /// Sorted.
  std::span<const double> values;
  std::vector<Check> checks;
};

// Each takes sorted values with no ties among the high ones, enough of them for `fewest_peaks`. If
// no threshold passes, each gives the highest with its failed checks.

/// The lowest threshold from which on a generalised Pareto distribution fits.
Peaks choose_pareto_peaks(std::span<const double> sorted);

/// Each that leaves a hundred peaks or more and fits.
std::vector<Peaks> fitting_pareto_peaks(std::span<const double> sorted);

/// The lowest from which on the coefficient of variation is an exponential's. A tail that is
/// lighter at every threshold passes, since the exponential then lies above it.
Peaks choose_exponential_peaks(std::span<const double> sorted);

}  // namespace tactus::wcet
