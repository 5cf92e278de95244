#include "rtexec/wcet/empirical.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <limits>
#include <set>

#include "rtexec/wcet/series.hpp"
#include "rtexec/wcet/tail_model.hpp"

namespace tactus::wcet {
namespace {

/// Dependence differs from one height to another, so it is measured where `above` samples lie
/// above.
double effect_near(const Observed& observed, double above) {
  // Fewer would say too little of how they cluster.
  constexpr double least_above = 30;
  if (observed.series.empty()) {
    return 1;
  }
  const double rank =
      std::min(std::max(above, least_above), static_cast<double>(observed.count()) / 2);
  const double threshold = std::min(observed.value_at_rank(static_cast<std::uint64_t>(rank)),
                                    std::numeric_limits<double>::max());
  const double effect = design_effect(observed.series, threshold);
  // It rests on few bursts, and a run whose bursts happen to be small has too low a maximum too.
  return effect * (1 + one_sided_90 * std::sqrt((effect - 1) / std::max(rank, 1.0)));
}

/// Clopper and Pearson's upper limit of a probability, for counts that need not be whole.
double upper_rate(double above, double count, double effect) {
  if (above >= count) {
    return 1;
  }
  return boost::math::ibeta_inv(above / effect + 1, (count - above) / effect, empirical_confidence);
}

/// To two digits, and never lower.
double rounded_up(double probability) {
  const double scale = std::pow(10, 1 - std::floor(std::log10(probability)));
  return std::ceil(probability * scale) / scale;
}

/// The most samples of `count` that may lie above a bound at that probability, if any may.
std::optional<std::uint64_t> most_above(std::uint64_t count, double effect, double probability) {
  const auto holds = [&](std::uint64_t above) {
    // Samples come in bursts of about `effect`, and part of a burst counts as a whole one.
    const double whole = std::ceil(static_cast<double>(above) / effect) * effect;
    return upper_rate(whole, static_cast<double>(count), effect) <= probability;
  };
  if (!holds(0)) {
    return std::nullopt;
  }
  std::uint64_t low = 0;
  std::uint64_t high = count;
  while (high - low > 1) {
    const std::uint64_t middle = low + (high - low) / 2;
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

/// A run may go on as it did in its worst stretch, so that is bounded by itself. There are five
/// stretches, or as many as can each support the probability.
double worst_stretch_bound(std::span<const double> series, double effect, double probability) {
  double bound = -std::numeric_limits<double>::infinity();
  for (std::size_t stretches = 5; stretches > 1; --stretches) {
    const std::size_t length = series.size() / stretches;
    if (const auto above = most_above(length, effect, probability)) {
      for (std::size_t index = 0; index < stretches; ++index) {
        const auto own = series.subspan(index * series.size() / stretches, length);
        std::vector<double> stretch(own.begin(), own.end());
        const auto place = stretch.begin() + static_cast<std::ptrdiff_t>(*above);
        std::ranges::nth_element(stretch, place, std::greater{});
        bound = std::max(bound, *place);
      }
      break;
    }
  }
  return bound;
}

/// The lowest sample above which a share of at most `probability` is shown to lie.
std::optional<double> quantile_bound(const Observed& observed, double probability) {
  const std::uint64_t count = observed.count() + observed.missing;
  const double effect = effect_near(observed, probability * static_cast<double>(count));
  const std::optional<std::uint64_t> above = most_above(count, effect, probability);
  if (!above || *above < observed.missing + observed.censored) {
    return std::nullopt;
  }
  const double bound = std::max(observed.value_at_rank(*above - observed.missing),
                                worst_stretch_bound(observed.series, effect, probability));
  return std::isfinite(bound) ? std::optional(bound) : std::nullopt;
}

/// The lowest probability that has a bound, or 1. Dependence that is measured at one probability
/// may rule that out, so it is measured again at the next.
double lowest_with_bound(const Observed& observed) {
  const auto count = static_cast<double>(observed.count() + observed.missing);
  const auto unknown = static_cast<double>(observed.censored + observed.missing);
  double probability = 0;
  while (probability < 1) {
    const double effect = effect_near(observed, std::max(unknown, probability * count));
    const double needed = upper_rate(std::ceil(unknown / effect) * effect, count, effect);
    probability = rounded_up(std::max(needed, 1.05 * probability));
    if (probability < 1 && quantile_bound(observed, probability)) {
      return probability;
    }
  }
  return 1;
}

/// Where one fifth of a run misses more often than the whole's limit, it may go on as that did.
double worst_stretch_rate(std::span<const double> series, double deadline, double whole_limit) {
  constexpr std::size_t stretches = 5;
  const std::size_t length = series.size() / stretches;
  double limit = whole_limit;
  for (std::size_t index = 0; index < stretches; ++index) {
    const auto own = series.subspan(index * series.size() / stretches, length);
    const auto misses = static_cast<double>(
        std::ranges::count_if(own, [&](double value) { return value > deadline; }));
    if (misses > whole_limit * static_cast<double>(length)) {
      limit = std::max(
          limit, upper_rate(misses, static_cast<double>(length), design_effect(own, deadline)));
    }
  }
  return limit;
}

}  // namespace

Observed Observed::of_series(std::span<const double> series) {
  std::vector<double> sorted(series.begin(), series.end());
  std::ranges::sort(sorted, std::greater{});
  Observed observed{.series = series};
  for (const double value : sorted) {
    if (observed.tallies.empty() || observed.tallies.back().value != value) {
      observed.tallies.push_back({value, 0});
    }
    ++observed.tallies.back().count;
  }
  return observed;
}

std::uint64_t Observed::count() const {
  if (!series.empty()) {
    return series.size();
  }
  std::uint64_t total = 0;
  for (const Tally& tally : tallies) {
    total += tally.count;
  }
  return total;
}

double Observed::value_at_rank(std::uint64_t above) const {
  for (const Tally& tally : tallies) {
    if (above < tally.count) {
      return tally.value;
    }
    above -= tally.count;
  }
  return tallies.back().value;
}

Empirical bound_empirically(const Observed& observed, std::span<const double> probabilities) {
  const auto count = static_cast<double>(observed.count() + observed.missing);
  const double lowest = lowest_with_bound(observed);
  const double effect = effect_near(observed, lowest * count);
  Empirical result{.effective_samples = count / effect};
  if (lowest >= 1) {
    return result;
  }
  result.lowest_probability = lowest;
  std::set<double> wanted{lowest};
  for (int power = 1; 1 / std::pow(10, power) >= lowest; ++power) {
    wanted.insert(1 / std::pow(10, power));
  }
  std::ranges::copy_if(probabilities, std::inserter(wanted, wanted.end()),
                       [&](double probability) { return probability >= lowest; });
  // The estimate of the dependence differs with the probability. Where that rules one out, a rarer
  // one's bound holds for it too.
  double rarer = 0;
  for (const double probability : wanted) {
    rarer = quantile_bound(observed, probability).value_or(rarer);
    result.bounds.insert(result.bounds.begin(), {probability, rarer});
  }
  for (std::size_t index = 1; index < result.bounds.size(); ++index) {
    double& value = result.bounds[index].value;
    value = std::max(value, result.bounds[index - 1].value);
  }
  if (!probabilities.empty() && observed.censored + observed.missing == 0 &&
      std::ranges::min(probabilities) < lowest) {
    // A longer run has another estimate of its dependence, which may be higher.
    constexpr double margin = 2;
    result.lowest_asked = std::ranges::min(probabilities);
    result.samples_needed =
        rounded_up(margin * count * std::log1p(-lowest) / std::log1p(-result.lowest_asked));
  }
  return result;
}

DeadlineMisses count_misses(const Observed& observed, double deadline,
                            std::span<const std::size_t> windows) {
  DeadlineMisses misses{.deadline = deadline};
  for (const Tally& tally : observed.tallies) {
    misses.count += tally.value > deadline ? tally.count : 0;
  }
  const auto count = static_cast<double>(observed.count() + observed.missing);
  misses.rate = static_cast<double>(misses.count) / static_cast<double>(observed.count());
  // A sample whose real time is not known may have missed.
  const auto possible =
      static_cast<double>(std::max(misses.count, observed.censored) + observed.missing);
  double effect = effect_near(observed, possible);
  if (observed.series.empty()) {
    misses.rate_bound = upper_rate(possible, count, effect);
    return misses;
  }
  effect = std::max(effect, design_effect(observed.series, deadline));
  misses.rate_bound =
      worst_stretch_rate(observed.series, deadline, upper_rate(possible, count, effect));
  std::vector<std::size_t> before{0};
  std::size_t run = 0;
  std::size_t longest_run = 0;
  for (const double value : observed.series) {
    run = value > deadline ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    before.push_back(before.back() + (run > 0 ? 1 : 0));
  }
  misses.longest_run = longest_run;
  for (const std::size_t steps : windows) {
    if (steps < before.size()) {
      MissWindow& window = misses.windows.emplace_back(MissWindow{steps, 0});
      for (std::size_t end = steps; end < before.size(); ++end) {
        window.most_misses = std::max(window.most_misses, before[end] - before[end - steps]);
      }
    }
  }
  return misses;
}

}  // namespace tactus::wcet
