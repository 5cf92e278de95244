#include "rtexec/wcet/clock_steps.hpp"

#include <algorithm>

namespace tactus::wcet {

std::vector<double> reading_gaps(std::span<const double> sorted) {
  std::vector<double> gaps;
  for (std::size_t index = 1; index < sorted.size(); ++index) {
    if (sorted[index] != sorted[index - 1]) {
      gaps.push_back(sorted[index] - sorted[index - 1]);
    }
  }
  if (gaps.empty()) {
    return gaps;
  }
  const double least = std::ranges::min(gaps);
  std::vector<double> ticks;
  bool follows_pair = false;
  for (const double gap : gaps) {
    const bool is_pair = gap < 1.5 * least;
    if (is_pair ? follows_pair : gap < 8 * least) {
      return gaps;
    }
    if (!is_pair) {
      ticks.push_back(gap + least);
    }
    follows_pair = is_pair;
  }
  return ticks.empty() ? gaps : ticks;
}

double clock_step(std::span<const double> sorted) {
  const std::vector<double> gaps = reading_gaps(sorted);
  const bool has_ties = std::ranges::adjacent_find(sorted) != sorted.end();
  return has_ties && !gaps.empty() ? std::ranges::min(gaps) : 0;
}

}  // namespace tactus::wcet
