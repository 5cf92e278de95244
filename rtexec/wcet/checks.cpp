#include "rtexec/wcet/checks.hpp"

#include <algorithm>
#include <array>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <map>
#include <numeric>

#include "rtexec/wcet/uniform.hpp"

namespace tactus::wcet {
namespace {

using Subject = Check::Subject;
using Values = std::span<const double>;

// Five tests at this level refuse one sound sample in a hundred.
constexpr double series_level = 0.002;
constexpr double fit_level = 0.005;

double chi_squared_tail(double statistic, std::size_t degrees) {
  return boost::math::gamma_q(static_cast<double>(degrees) / 2, statistic / 2);
}

/// From 0 to 1. Equal values share the mean of theirs.
std::vector<double> ranks_of(Values values) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(values.size());
  for (const double value : values) {
    order.emplace_back(value, order.size());
  }
  std::ranges::sort(order);
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && order[end].first == order[first].first) {
      ++end;
    }
    for (std::size_t place = first; place < end; ++place) {
      ranks[order[place].second] =
          static_cast<double>(first + end) / static_cast<double>(2 * order.size());
    }
  }
  return ranks;
}

double sum_of_products(Values one, Values other) {
  return std::inner_product(other.begin(), other.end(), one.begin(), 0.0);
}

/// To a mean of 0 and a variance of 1, unless all are equal.
std::vector<double> standardised(std::vector<double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  for (double& value : values) {
    value -= mean;
  }
  const double deviation = std::sqrt(sum_of_products(values, values) / count);
  for (double& value : values) {
    value = deviation > 0 ? value / deviation : 0;
  }
  return values;
}

Check ljung_box(const char* name, Values scores, std::size_t most_lags = 20) {
  const auto count = static_cast<double>(scores.size());
  const std::size_t lags = std::clamp<std::size_t>(scores.size() / 10, 1, most_lags);
  double statistic = 0;
  // By which dependence multiplies the variance of a mean.
  double effect = 1;
  for (std::size_t lag = 1; lag <= lags; ++lag) {
    const double correlation = sum_of_products(scores, scores.subspan(lag)) / count;
    effect += 2 * correlation;
    statistic +=
        count * (count + 2) * correlation * correlation / (count - static_cast<double>(lag));
  }
  return {Subject::independence, name,  statistic, chi_squared_tail(statistic, lags),
          series_level,          effect};
}

Check compare_parts(const char* name, Values scores) {
  const std::size_t parts = std::clamp<std::size_t>(scores.size() / 100, 3, 10);
  double statistic = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = scores.size() * part / parts;
    const Values own = scores.subspan(first, scores.size() * (part + 1) / parts - first);
    const double sum = std::accumulate(own.begin(), own.end(), 0.0);
    statistic += sum * sum / static_cast<double>(own.size());
  }
  return {Subject::distribution, name, statistic, chi_squared_tail(statistic, parts - 1),
          series_level};
}

Check kolmogorov_smirnov(Values values) {
  const std::size_t half = values.size() / 2;
  std::vector<double> first(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(half));
  std::vector<double> second(values.end() - static_cast<std::ptrdiff_t>(half), values.end());
  std::ranges::sort(first);
  std::ranges::sort(second);
  std::ptrdiff_t gap = 0;
  for (auto one = first.begin(), other = second.begin();
       one != first.end() && other != second.end();) {
    const auto is_above = [least = std::min(*one, *other)](double value) { return value > least; };
    one = std::find_if(one, first.end(), is_above);
    other = std::find_if(other, second.end(), is_above);
    gap = std::max(gap, std::abs((one - first.begin()) - (other - second.begin())));
  }
  const double distance = static_cast<double>(gap) / static_cast<double>(half);
  const double exponent = -static_cast<double>(half) * distance * distance;
  // The series converges slowly only where the p-value is 1 in any case.
  double p_value = exponent > -0.1 ? 1 : 0;
  for (int term = 1; term <= 20 && exponent <= -0.1; ++term) {
    p_value += (term % 2 == 1 ? 2 : -2) * std::exp(term * term * exponent);
  }
  return {Subject::distribution, "Kolmogorov-Smirnov, of the two halves", distance,
          std::min(p_value, 1.0), series_level};
}

/// In their order, less the threshold that leaves at most `count` of them.
std::vector<double> excesses_of_highest(Values values, std::size_t count) {
  std::vector<double> excesses(values.begin(), values.end());
  const auto edge = excesses.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(excesses, edge, std::greater{});
  const double threshold = *edge;
  excesses.clear();
  for (const double value : values) {
    if (value > threshold) {
      excesses.push_back(value - threshold);
    }
  }
  return excesses;
}

/// The largest mean of a third of the values, over the smallest.
double ratio_of_thirds(Values values) {
  constexpr double largest_ratio = 1000;
  std::array<double, 3> sums{};
  for (std::size_t index = 0; index < values.size(); ++index) {
    sums[index * 3 / values.size()] += values[index];
  }
  const auto [least, most] = std::ranges::minmax(sums);
  return most > 0 ? most / std::max(least, most / largest_ratio) : 1;
}

double anderson_darling(Family family, const Parameters& parameters, Values values) {
  constexpr double least = 1e-15;
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  double weight = 1;
  for (const double value : values) {
    const double above =
        std::clamp(survival_at(family, parameters.variate_of(value)), least, 1 - least);
    sum += weight * std::log1p(-above) + (2 * count - weight) * std::log(above);
    weight += 2;
  }
  return -count - sum / count;
}

// The statistic's distribution hardly depends on the number of values, and only slowly on the
// shape.
std::vector<double> simulate_statistics(Family family, TailModel::Shape shape, double true_shape) {
  constexpr std::size_t trials = 399;
  std::vector<double> values(family == Family::peaks ? 200 : 60);
  Uniform uniform(1);
  std::vector<double> statistics;
  while (statistics.size() < trials) {
    for (double& value : values) {
      value = Parameters{.shape = true_shape}.value_at(variate_for(family, uniform()));
    }
    std::ranges::sort(values);
    statistics.push_back(anderson_darling(family, TailModel(family, values, shape).best(), values));
  }
  return statistics;
}

}  // namespace

std::vector<Check> check_series(Values values) {
  const std::vector<double> ranks = ranks_of(values);
  // It is the high values that a bound rests on, and they may cluster where the rest do not.
  const double tail_share = std::clamp(200 / static_cast<double>(values.size()), 0.05, 0.3);
  std::vector<double> is_high;
  is_high.reserve(ranks.size());
  for (const double rank : ranks) {
    is_high.push_back(rank > 1 - tail_share ? 1 : 0);
  }
  const std::vector<double> rank_scores = standardised(ranks);
  const std::vector<double> tail_scores = standardised(is_high);
  return {ljung_box("Ljung-Box, of the ranks", rank_scores),
          ljung_box("Ljung-Box, of the high values", tail_scores), kolmogorov_smirnov(values),
          compare_parts("Kruskal-Wallis, over time", rank_scores),
          compare_parts("share of high values, over time", tail_scores)};
}

std::vector<Check> check_high_values(Values values, std::size_t peaks) {
  // A bound moves by a few percent of its distance from the samples for effects as small as this.
  constexpr double effect_limit = 1.5;
  constexpr std::size_t few = 200;
  constexpr std::size_t fewest = 10;
  const std::size_t high_count =
      std::min(peaks, std::clamp(few, values.size() / 20, values.size() / 4));
  std::vector<Check> checks;
  const std::vector<double> high = excesses_of_highest(values, high_count);
  if (high.size() >= fewest) {
    const std::vector<double> scores = standardised(ranks_of(high));
    checks = {ljung_box("Ljung-Box, of the high values' sizes", scores, 5),
              compare_parts("Kruskal-Wallis, of their sizes over time", scores)};
    checks.back().effect = ratio_of_thirds(high);
  }
  // The very highest may all be of one burst, though the rest are not.
  if (const std::vector<double> highest =
          excesses_of_highest(values, std::min(few, high_count) / 2);
      highest.size() >= fewest) {
    checks.push_back(ljung_box("Ljung-Box, of the highest", standardised(ranks_of(highest)), 5));
  }
  for (Check& check : checks) {
    check.effect_limit = effect_limit;
  }
  return checks;
}

// The means of a few long batches are nearly independent, whatever the samples are.
Check check_trend(Values values) {
  constexpr std::size_t batches = 20;
  const std::vector<double> ranks = ranks_of(values);
  const double tail_share = std::clamp(300 / static_cast<double>(values.size()), 0.05, 0.25);
  std::vector<double> means(batches);
  std::vector<double> sizes(batches);
  std::vector<double> is_high;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const std::size_t batch = index * batches / ranks.size();
    means[batch] += (ranks[index] - means[batch]) / ++sizes[batch];
    is_high.push_back(ranks[index] > 1 - tail_share ? 1 : 0);
  }
  std::vector<double> times(batches);
  std::iota(times.begin(), times.end(), 0);
  const double correlation = sum_of_products(standardised(means), standardised(times)) / batches;
  const double unexplained = std::clamp(1 - correlation * correlation, 0.0, 1.0);
  return {Subject::distribution,
          "a trend, over 20 stretches of time",
          correlation,
          boost::math::ibeta((batches - 2) / 2.0, 0.5, unexplained),
          series_level,
          ratio_of_thirds(is_high),
          1.5};
}

Check check_fit(Family family, TailModel::Shape shape, const Parameters& parameters,
                Values values) {
  constexpr double shape_step = 0.25;
  thread_local std::map<std::tuple<Family, TailModel::Shape, long>, std::vector<double>> known;
  const long steps = std::lround(std::clamp(parameters.shape, -0.75, 1.0) / shape_step);
  std::vector<double>& simulated = known[{family, shape, steps}];
  if (simulated.empty()) {
    simulated = simulate_statistics(family, shape, static_cast<double>(steps) * shape_step);
  }
  const double statistic = anderson_darling(family, parameters, values);
  const auto as_large =
      std::ranges::count_if(simulated, [&](double other) { return other >= statistic; });
  return {Subject::fit, "Anderson-Darling", statistic,
          static_cast<double>(as_large + 1) / static_cast<double>(simulated.size() + 1), fit_level};
}

Check check_largest(Family family, const Parameters& parameters, std::size_t count,
                    double largest) {
  constexpr double level = 0.001;
  const double survival = survival_at(family, parameters.variate_of(largest));
  return {Subject::fit, "the largest sample", largest,
          -std::expm1(static_cast<double>(count) * std::log1p(-survival)), level};
}

double variation_score(Values peaks, double threshold) {
  const auto count = static_cast<double>(peaks.size());
  double mean = 0;
  for (const double peak : peaks) {
    mean += (peak - threshold) / count;
  }
  double squares = 0;
  for (const double peak : peaks) {
    squares += std::pow((peak - threshold) / mean - 1, 2);
  }
  return (std::sqrt(squares / (count - 1)) - 1) * std::sqrt(count);
}

double normal_tail(double score) {
  return std::erfc(score / std::sqrt(2.0)) / 2;
}

}  // namespace tactus::wcet
