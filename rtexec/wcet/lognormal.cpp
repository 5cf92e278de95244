#include "rtexec/wcet/lognormal.hpp"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>

#include "rtexec/wcet/checks.hpp"

namespace tactus::wcet {

std::optional<LognormalFit> LognormalFit::of(std::span<const double> sorted, double effective) {
  // So many evenly spaced samples stand for all.
  const std::size_t count = std::min<std::size_t>(sorted.size(), 4000);
  std::vector<double> values;
  values.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    values.push_back(sorted[(2 * index + 1) * sorted.size() / (2 * count)]);
  }
  const double spread = values[count / 2] - sorted.front();
  if (spread <= 0) {
    return std::nullopt;
  }
  std::vector<Candidate> candidates;
  for (int step = -64; step <= 48; ++step) {
    const double shift = sorted.front() - spread * std::exp2(step / 8.0);
    const double middle = std::log(values[count / 2] - shift);
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
      const double logarithm = std::log(value - shift) - middle;
      sum += logarithm / static_cast<double>(count);
      squares += logarithm * logarithm / static_cast<double>(count);
    }
    candidates.push_back({shift, middle + sum, std::sqrt(squares - sum * sum)});
  }
  const auto log_likelihood = [&](const Candidate& candidate) {
    const double value = -effective * (std::log(candidate.deviation) + candidate.mean);
    return std::isfinite(value) ? value : -std::numeric_limits<double>::infinity();
  };
  const Candidate best = std::ranges::max(candidates, {}, log_likelihood);
  double distance = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const double above =
        normal_tail((std::log(values[index] - best.shift) - best.mean) / best.deviation);
    const double share = (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    distance = std::max(distance, std::abs(1 - above - share));
  }
  // Kolmogorov and Smirnov's distance, which a true lognormal passes all but once in a thousand
  // times.
  constexpr double largest_distance = 1.2;
  if (!std::isfinite(log_likelihood(best)) || distance * std::sqrt(effective) > largest_distance) {
    return std::nullopt;
  }
  LognormalFit fit;
  fit.effective_ = effective;
  constexpr double plausible_loss = 2.7;
  std::ranges::copy_if(candidates, std::back_inserter(fit.plausible_), [&](const Candidate& each) {
    return log_likelihood(each) >= log_likelihood(best) - plausible_loss;
  });
  return fit;
}

double LognormalFit::upper_limit(double probability) const {
  // The grid of shifts is coarser than many samples could tell apart.
  constexpr double grid_error = 0.01;
  const double score = std::sqrt(2.0) * boost::math::erfc_inv(2 * probability);
  const double error =
      std::sqrt((1 + score * score / 2) / effective_) + grid_error * std::abs(score);
  double limit = -std::numeric_limits<double>::infinity();
  for (const Candidate& each : plausible_) {
    limit =
        std::max(limit, each.shift + std::exp(each.mean + each.deviation * (score + 2 * error)));
  }
  return limit;
}

}  // namespace tactus::wcet
