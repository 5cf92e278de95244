#pragma once

// Distributions whose far quantiles are known, and how the default bound does on samples of them.

#include <algorithm>
#include <cmath>

#include "rtexec/wcet/analysis.hpp"
#include "rtexec/wcet/uniform.hpp"

namespace tactus::wcet {

struct KnownTail {
  std::string name;
  /// The value that is exceeded with a probability.
  std::function<double(double)> level;

  std::vector<double> sample(std::size_t count, std::uint64_t seed) const {
    Uniform uniform(seed);
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return level(uniform()); });
    return values;
  }
};

/// Inverts a survival function by Newton's method on its logarithm, which is concave for both uses.
inline double invert(double probability, double value, auto survival, auto density) {
  double step = 1;
  while (std::abs(step) > 1e-7) {
    step = std::log(survival(value) / probability) * survival(value) / density(value);
    value += step;
  }
  return value;
}

inline double normal_level(double probability) {
  return invert(probability, 1, normal_tail,
                [](double x) { return std::exp(-x * x / 2) / 2.5066282746; });
}

inline std::vector<KnownTail> known_tails() {
  const auto pareto = [](double location, double scale, double shape) {
    return [=](double p) { return Parameters{location, scale, shape}.value_at(-std::log(p)); };
  };
  const auto gamma = [](double p) {
    return invert(
        p, 2, [](double x) { return (1 + x) * std::exp(-x); },
        [](double x) { return x * std::exp(-x); });
  };
  return {
      {"exponential", pareto(0, 1, 0)},
      {"100 + exponential(5)", pareto(100, 5, 0)},
      {"Gumbel(100, 5)", [](double p) { return 100 + 5 * variate_for(Family::maxima, p); }},
      {"normal(100, 5)", [](double p) { return 100 + 5 * normal_level(p); }},
      {"uniform(100, 120)", [](double p) { return 120 - 20 * p; }},
      {"20 + gamma(2)", [=](double p) { return 20 + gamma(p); }},
      {"50 + Weibull(1.5, 10)", [](double p) { return 50 + 10 * std::pow(-std::log(p), 1 / 1.5); }},
      {"lognormal(4, 0.1)", [](double p) { return std::exp(4 + 0.1 * normal_level(p)); }},
      {"lognormal(4, 0.25)", [](double p) { return std::exp(4 + 0.25 * normal_level(p)); }},
      {"Pareto(100, 5, -0.1)", pareto(100, 5, -0.1)},
      {"Pareto(100, 2, 0.05)", pareto(100, 2, 0.05)},
      {"Pareto(100, 2, 0.1)", pareto(100, 2, 0.1)},
      {"Pareto(10, 5, 0.05)", pareto(10, 5, 0.05)},
      {"Weibull(0.8, 10)", [](double p) { return 10 * std::pow(-std::log(p), 1 / 0.8); }},
      {"lognormal(3, 0.5)", [](double p) { return std::exp(3 + 0.5 * normal_level(p)); }}};
}

struct Coverage {
  /// Shares of all trials; one that is refused does not cover.
  double covered = 0;
  double refused = 0;
  /// Of the bound over the truth, less 1.
  double median_excess = 0;
};

inline Coverage measure_coverage(const KnownTail& tail, std::size_t count, unsigned trials) {
  constexpr double probability = 1e-9;
  std::vector<double> excesses;
  for (unsigned trial = 0; trial < trials; ++trial) {
    const Analysis analysis =
        analyse(tail.sample(count, 1000 + trial), {.probabilities = {probability}});
    if (analysis.is_valid()) {
      excesses.push_back(analysis.bounds.front().value / tail.level(probability) - 1);
    }
  }
  std::ranges::sort(excesses);
  const auto covering = std::ranges::count_if(excesses, [](double excess) { return excess >= 0; });
  return {static_cast<double>(covering) / trials, 1 - static_cast<double>(excesses.size()) / trials,
          excesses.empty() ? NAN : excesses[excesses.size() / 2]};
}

}  // namespace tactus::wcet
