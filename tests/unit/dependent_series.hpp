#pragma once

// Stationary series whose samples depend on each other, and whose far quantiles are known.

#include "tests/unit/known_tails.hpp"

namespace tactus::wcet {

using Level = std::function<double(double)>;

struct KnownSeries {
  std::string name;
  /// The value that one sample exceeds with a probability.
  Level level;
  std::function<std::vector<double>(std::size_t count, std::uint64_t seed)> sample;
};

inline Level pareto_level(double location, double scale, double shape) {
  return [=](double p) { return Parameters{location, scale, shape}.value_at(-std::log(p)); };
}

inline Level weibull_level(double location, double scale, double power) {
  return [=](double p) { return location + scale * std::pow(-std::log(p), 1 / power); };
}

/// A normal autoregression of the first order, with each value moved to the same quantile of
/// `level`.
inline KnownSeries autoregressive(std::string name, double correlation, const Level& level) {
  return {std::move(name), level, [=](std::size_t count, std::uint64_t seed) {
            Uniform uniform(seed);
            std::vector<double> values(count);
            double score = normal_level(uniform());
            for (double& value : values) {
              const double noise =
                  std::sqrt(1 - correlation * correlation) * normal_level(uniform());
              score = correlation * score + noise;
              value = level(normal_tail(score));
            }
            return values;
          }};
}

/// Each high value dies away over the next samples. Their rarity is a max-autoregression.
inline KnownSeries decaying_bursts(std::string name, double decay, const Level& level) {
  return {std::move(name), level, [=](std::size_t count, std::uint64_t seed) {
            Uniform uniform(seed);
            std::vector<double> values(count);
            double height = -1 / std::log(uniform());
            for (double& value : values) {
              height = std::max(decay * height, (decay - 1) / std::log(uniform()));
              value = level(-std::expm1(-1 / height));
            }
            return values;
          }};
}

/// Stays in the slow mode for `stay` samples on average, and for that share of the time. The usual
/// mode's tail must be negligible beside the slow one's.
inline KnownSeries two_modes(std::string name, double share, double stay, const Level& usual,
                             const Level& slow) {
  return {std::move(name), [=](double p) { return slow(p / share); },
          [=](std::size_t count, std::uint64_t seed) {
            Uniform uniform(seed);
            std::vector<double> values(count);
            bool is_slow = uniform() < share;
            for (double& value : values) {
              const double change = is_slow ? 1 / stay : share / (1 - share) / stay;
              is_slow = uniform() < change ? !is_slow : is_slow;
              value = is_slow ? slow(uniform()) : usual(uniform());
            }
            return values;
          }};
}

/// The method was tuned on these.
inline std::vector<KnownSeries> tuning_series() {
  const Level exponential = pareto_level(100, 5, 0);
  const Level normal = [](double p) { return 100 + 5 * normal_level(p); };
  return {autoregressive("AR(0.5), exponential", 0.5, exponential),
          autoregressive("AR(0.9), normal", 0.9, normal),
          decaying_bursts("bursts(0.7), exponential", 0.7, exponential),
          two_modes("2% in stays of 20", 0.02, 20, normal, pareto_level(130, 10, 0)),
          two_modes("30% in stays of 500", 0.3, 500, normal, pareto_level(120, 5, 0))};
}

inline std::vector<KnownSeries> held_out_series() {
  const Level gumbel = [](double p) { return 40 + 2 * variate_for(Family::maxima, p); };
  const Level lognormal = [](double p) { return std::exp(2 + 0.3 * normal_level(p)); };
  const Level narrow = pareto_level(20, 1, -0.2);
  return {autoregressive("AR(0.7), Gumbel", 0.7, gumbel),
          autoregressive("AR(0.95), lognormal", 0.95, lognormal),
          autoregressive("AR(0.8), Pareto(0.08)", 0.8, pareto_level(10, 1, 0.08)),
          decaying_bursts("bursts(0.9), Weibull", 0.9, weibull_level(50, 10, 1.3)),
          decaying_bursts("bursts(0.5), lognormal", 0.5, lognormal),
          two_modes("5% in stays of 50", 0.05, 50, narrow, gumbel),
          two_modes("1% in stays of 5", 0.01, 5, narrow, weibull_level(25, 8, 1.2)),
          two_modes("50% in stays of 1000", 0.5, 1000, narrow, pareto_level(24, 2, 0.05))};
}

struct SeriesCoverage {
  /// Of all trials.
  double bounded = 0;
  /// Of the bounds that were given: at 1e-6, and with no model at 1e-3.
  double covered = 0;
  double empirically_covered = 0;
};

inline SeriesCoverage measure_coverage(const KnownSeries& series, std::size_t count,
                                       unsigned trials) {
  double bounded = 0;
  double covered = 0;
  double empirically_bounded = 0;
  double empirically_covered = 0;
  for (unsigned trial = 0; trial < trials; ++trial) {
    const Analysis analysis =
        analyse(series.sample(count, 2000 + trial), {.probabilities = {1e-6}});
    for (const Bound& bound : analysis.bounds) {
      ++bounded;
      covered += bound.value >= series.level(bound.probability) ? 1 : 0;
    }
    for (const EmpiricalBound& bound : analysis.empirical.bounds) {
      if (bound.probability == 1e-3) {
        ++empirically_bounded;
        empirically_covered += bound.value >= series.level(bound.probability) ? 1 : 0;
      }
    }
  }
  return {bounded / trials, covered / bounded, empirically_covered / empirically_bounded};
}

}  // namespace tactus::wcet
