#pragma once

// Tests of what extreme-value theory assumes. Pure.

#include <optional>
#include <string>

#include "rtexec/wcet/tail_model.hpp"

namespace tactus::wcet {

struct Check {
  enum class Subject { independence, distribution, fit, prediction };

  Subject subject = Subject::fit;
  std::string name;
  double statistic = 0;
  double p_value = 1;
  /// It fails at a p-value below this.
  double level = 0;
  /// Where there is a limit, it fails only if the effect is above that too. Both are ratios.
  double effect = 1;
  std::optional<double> effect_limit;

  bool passes() const {
    return p_value >= level || (effect_limit && effect <= *effect_limit);
  }
};

/// Of independence and identical distribution, for values in the order of their measurement. They
/// use ranks, so neither the unit nor a heavy tail matters.
std::vector<Check> check_series(std::span<const double> values);

/// Of what a fit of the tail needs: that the sizes of the high values tell nothing of each other,
/// and do not change. When they come matters only for their rate. Values below the `peaks` that are
/// fitted do not matter.
std::vector<Check> check_high_values(std::span<const double> values, std::size_t peaks);

/// Of a steady rise or fall that changes how often values are high. It allows for dependence.
Check check_trend(std::span<const double> values);

/// Anderson-Darling, against its distribution for parameters that were fitted to the same values.
/// Those are sorted.
Check check_fit(Family family, TailModel::Shape shape, const Parameters& parameters,
                std::span<const double> values);

/// Whether the fit could have given a value as large as the largest of `count`.
Check check_largest(Family family, const Parameters& parameters, std::size_t count, double largest);

/// The coefficient of variation of the peaks' excesses is 1 for an exponential tail, and more for a
/// heavier one. This gives how many standard deviations it lies above 1.
double variation_score(std::span<const double> peaks, double threshold);

/// The probability that a standard normal value is above `score`.
double normal_tail(double score);

}  // namespace tactus::wcet
