#include "rtexec/wcet/series.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tactus::wcet {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
  }
  return squares / static_cast<double>(values.size() - 1);
}

std::vector<double> block_means(std::span<const double> samples, std::size_t block) {
  std::vector<double> means;
  for (std::size_t first = 0; first + block <= samples.size(); first += block) {
    means.push_back(mean_of(samples.subspan(first, block)));
  }
  return means;
}

}  // namespace

std::vector<double> block_maxima(std::span<const double> samples, std::size_t block) {
  std::vector<double> maxima;
  const std::size_t blocks = samples.size() / block;
  for (std::size_t index = 0; index < blocks; ++index) {
    const std::span<const double> rest = samples.subspan(index * block);
    maxima.push_back(std::ranges::max(index + 1 == blocks ? rest : rest.first(block)));
  }
  return maxima;
}

// The first sample is tried, then the second, the next two, the next four and so on. Leaving out a
// real worst case would be a wrong answer, so a stretch must stand well clear of all later ones.
std::size_t find_warm_up(std::span<const double> samples) {
  constexpr double least_deviations = 8;
  constexpr std::size_t least_samples = 100;
  const std::span<const double> rest = samples.subspan(samples.size() / 10);
  std::size_t warm_up = 0;
  const std::size_t longest = samples.size() >= least_samples ? samples.size() / 10 : 0;
  for (std::size_t start = 0, end = 0; end < longest; start = end) {
    end = std::clamp<std::size_t>(2 * start, 1, longest);
    const std::size_t length = end - start;
    const std::vector<double> means = block_means(rest, length);
    const double own = mean_of(samples.subspan(start, length));
    const double usual = mean_of(means);
    const bool stands_clear = own > std::ranges::max(means) &&
                              own > usual + least_deviations * std::sqrt(variance_of(means));
    // A warm-up begins with the run, so a stretch after an ordinary one is a stall.
    const bool follows_slow_ones =
        end <= 4 * warm_up ||
        std::ranges::all_of(block_means(samples.first(start), std::max<std::size_t>(end / 8, 1)),
                            [&](double mean) { return 2 * mean > own + usual; });
    warm_up = stands_clear && follows_slow_ones ? end : warm_up;
  }
  return warm_up;
}

std::size_t count_episodes(std::span<const double> samples, double threshold) {
  const std::size_t least_gap = samples.size() / 100 + 1;
  std::size_t episodes = 0;
  std::size_t quiet_from = 0;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    if (samples[index] > threshold) {
      episodes += index >= quiet_from ? 1 : 0;
      quiet_from = index + least_gap;
    }
  }
  return episodes;
}

// Batches must be longer than the bursts, whose length is not known, so several sizes are tried.
double design_effect(std::span<const double> samples, double threshold) {
  double largest = 1;
  for (const std::size_t batches : {10, 30, 100, 300}) {
    if (samples.size() < 4 * batches) {
      break;
    }
    std::vector<double> counts(batches);
    for (std::size_t index = 0; index < samples.size(); ++index) {
      counts[index * batches / samples.size()] += samples[index] > threshold ? 1 : 0;
    }
    const double mean = mean_of(counts);
    const double share = mean * static_cast<double>(batches) / static_cast<double>(samples.size());
    if (share > 0 && share < 1) {
      largest = std::max(largest, variance_of(counts) / (mean * (1 - share)));
    }
  }
  return largest;
}

}  // namespace tactus::wcet
