#include "rtexec/wcet/threshold.hpp"

#include <algorithm>
#include <cmath>

namespace tactus::wcet {
namespace {

/// From the highest threshold down, each with twice the peaks of the last.
std::vector<Peaks> candidates(std::span<const double> sorted) {
  // More would add time, and no precision that matters.
  constexpr std::size_t most_peaks = 50'000;
  constexpr std::size_t fewest_to_halve = 100;
  std::vector<Peaks> all;
  for (std::size_t count = std::min(sorted.size() / samples_for_a_peak, most_peaks);; count /= 2) {
    all.push_back({sorted[sorted.size() - count - 1], sorted.last(count)});
    if (count < fewest_to_halve) {
      break;
    }
  }
  std::ranges::reverse(all);
  return all;
}

}  // namespace

Peaks choose_pareto_peaks(std::span<const double> sorted) {
  // To be chosen, a threshold has to do better than not fail.
  constexpr double comfortable = 0.1;
  std::vector<Peaks> all = candidates(sorted);
  const Peaks* chosen = nullptr;
  int failures = 0;
  for (Peaks& peaks : all) {
    const Parameters fit =
        TailModel(Family::peaks, peaks.values, TailModel::Shape::free, peaks.threshold).best();
    peaks.checks = {check_fit(Family::peaks, TailModel::Shape::free, fit, peaks.values),
                    check_largest(Family::peaks, fit, peaks.values.size(), sorted.back())};
    // One failure among many tests is often chance. A very heavy shape often comes from two causes
    // of delay taken for one, of which a higher threshold leaves only the rarer.
    if (!std::ranges::all_of(peaks.checks, &Check::passes) || fit.shape > heaviest_shape) {
      if (++failures == 2) {
        break;
      }
    } else if (chosen == nullptr || peaks.checks.front().p_value >= comfortable) {
      chosen = &peaks;
    }
  }
  return chosen != nullptr ? *chosen : all.front();
}

std::vector<Peaks> fitting_pareto_peaks(std::span<const double> sorted) {
  // More would add time, and thresholds that are too low to be reasonable.
  constexpr std::size_t most_peaks = 2000;
  constexpr std::size_t fewest = 100;
  std::vector<Peaks> all = candidates(sorted);
  std::erase_if(all, [&](const Peaks& peaks) {
    if (peaks.values.size() < fewest || peaks.values.size() > most_peaks) {
      return true;
    }
    const Parameters fit =
        TailModel(Family::peaks, peaks.values, TailModel::Shape::free, peaks.threshold).best();
    return !check_fit(Family::peaks, TailModel::Shape::free, fit, peaks.values).passes();
  });
  return all;
}

Peaks choose_exponential_peaks(std::span<const double> sorted) {
  constexpr double level = 0.005;
  constexpr double band = 1.96;
  // Fewer peaks leave the scale too uncertain to be worth their lesser bias.
  constexpr std::size_t enough_peaks = 250;
  std::vector<Peaks> all = candidates(sorted);
  const Peaks* chosen = nullptr;
  for (Peaks& peaks : all) {
    const double score = variation_score(peaks.values, peaks.threshold);
    const Parameters fit =
        TailModel(Family::peaks, peaks.values, TailModel::Shape::zero, peaks.threshold).best();
    peaks.checks = {{Check::Subject::fit, "coefficient of variation",
                     1 + score / std::sqrt(static_cast<double>(peaks.values.size())),
                     normal_tail(score), level},
                    check_largest(Family::peaks, fit, peaks.values.size(), sorted.back())};
    const bool is_too_light = score < -band && peaks.values.size() > 2 * enough_peaks;
    if (!peaks.checks.front().passes() || (chosen != nullptr && is_too_light)) {
      break;
    }
    chosen = &peaks;
  }
  return chosen != nullptr ? *chosen : all.front();
}

}  // namespace tactus::wcet
