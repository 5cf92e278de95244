#include "rtexec/wcet/censoring.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "rtexec/wcet/clock_steps.hpp"

namespace tactus::wcet {
namespace {

/// The samples under a pile, which show the spacing that the clock and the tail explain.
class Beneath {
 public:
  static constexpr std::size_t most_readings = 32;

  explicit Beneath(std::span<const double> sorted) : sorted_(sorted) {
    std::vector<double> readings;
    for (auto end = sorted.end(); end != sorted.begin() && readings.size() < most_readings;) {
      readings.push_back(*std::prev(end));
      end = std::lower_bound(sorted.begin(), end, readings.back());
    }
    std::ranges::reverse(readings);
    const std::vector<double> gaps = reading_gaps(readings);
    readings_ = gaps.size() + 1;
    step_ = gaps.empty() ? 0 : std::ranges::min(gaps);
  }

  /// How many different values they have, up to `most_readings`.
  std::size_t readings() const {
    return readings_;
  }

  /// The clock's step is no larger.
  double step() const {
    return step_;
  }

  /// The distance between neighbours among the highest `count`. It comes from a median, so the gap
  /// between two modes does not count; the median of random gaps is ln 2 of their mean. Ties share
  /// a step of the clock.
  double spacing(std::size_t count) const {
    constexpr std::size_t most_looks = 256;
    const std::size_t stride = 1 + count / most_looks;
    std::vector<double> spacings;
    for (std::size_t place = sorted_.size() - count; place < sorted_.size(); place += stride) {
      const std::size_t ties = std::ranges::equal_range(sorted_, sorted_[place]).size();
      spacings.push_back(ties > 1 ? step_ / static_cast<double>(ties)
                                  : (sorted_[place] - sorted_[place - 1]) / std::numbers::ln2);
    }
    std::ranges::sort(spacings);
    return spacings[spacings.size() / 2];
  }

 private:
  std::span<const double> sorted_;
  std::size_t readings_ = 0;
  double step_ = 0;
};

bool has_gap_above(double width, std::span<const double> sorted) {
  const auto is_wide = [&](double lower, double upper) { return upper - lower > width; };
  return std::ranges::adjacent_find(sorted, is_wide) != sorted.end();
}

/// The highest samples, as they would be if they were censored.
struct Candidate {
  /// Without the latest of them, since a time-out may itself be noticed late.
  std::span<const double> punctual;
  /// Of all samples, with the late ones.
  double share = 0;
  bool has_many_late = false;
  /// Whether there is a gap between them and the rest.
  bool stands_apart = false;
  /// Whether the rest thin out towards them.
  bool follows_a_tail = false;

  double jitter() const {
    return punctual.back() - punctual.front();
  }

  bool is_exact() const {
    return jitter() == 0 && !has_many_late;
  }

  /// A cap cuts a tail off, so the samples run right up to its pile. What stands apart may be a
  /// slower path of the program, and late samples may be that path's tail.
  bool may_be_a_path() const {
    return stands_apart || has_many_late;
  }

  bool is_sharp() const {
    // Beyond this it is taken for the program's usual path, and the rest for early exits.
    constexpr double largest_share = 0.8;
    const double most_jitter = (may_be_a_path() ? 0.005 : 0.05) * std::abs(punctual.front());
    return is_exact() || (share <= largest_share && jitter() < most_jitter);
  }

  /// How much denser than the samples beneath it it must be, beside what chance may add. A tail
  /// thins out upwards, but a body, or a bounded distribution, may grow denser up to its end.
  double least_density_ratio() const {
    const bool may_grow_denser = !follows_a_tail || share > 0.5;
    if (is_exact()) {
      return may_grow_denser ? 3 : 1.5;
    }
    return may_grow_denser || may_be_a_path() ? 10 : 2;
  }
};

/// The evidence that the highest `count` are censored, or 0 if it is too little.
double evidence_of_pile(std::span<const double> sorted, std::size_t count, bool has_many_late) {
  constexpr std::size_t fewest_beneath = 20;
  constexpr std::size_t fewest_compared = 32;
  constexpr std::size_t fewest_readings = 5;
  constexpr double spacings_in_a_gap = 20;
  constexpr double telling_thinning = 0.85;
  constexpr double chance = 30;
  const auto rest = sorted.first(sorted.size() - count);
  if (rest.size() < fewest_beneath) {
    return 0;
  }
  Candidate pile{.punctual = sorted.last(count).first(count - count / (has_many_late ? 4 : 20)),
                 .share = static_cast<double>(count) / static_cast<double>(sorted.size()),
                 .has_many_late = has_many_late};
  const Beneath beneath(rest);
  const bool is_in_the_body = pile.punctual.front() - rest[rest.size() / 2] <= 2 * pile.jitter();
  if (is_in_the_body || !pile.is_sharp() || beneath.readings() < fewest_readings) {
    return 0;
  }
  const std::size_t compared = std::min(std::max(count / 2, fewest_compared), rest.size() / 4);
  const double spacing = beneath.spacing(compared);
  pile.stands_apart = has_gap_above(spacings_in_a_gap * spacing + 1.5 * beneath.step(),
                                    sorted.last(count + compared).first(compared + count / 2));
  pile.follows_a_tail =
      beneath.spacing(std::min(8 * compared, rest.size() * 3 / 4)) < telling_thinning * spacing;
  const auto members = static_cast<double>(pile.punctual.size());
  const double ratio = spacing * members / (pile.jitter() + beneath.step());
  const bool is_dense = ratio > pile.least_density_ratio() * (1 + chance / members);
  return is_dense && pile.is_sharp() ? members * std::log(ratio) : 0;
}

}  // namespace

std::optional<PileUp> find_censoring(std::span<const double> sorted) {
  constexpr std::size_t fewest_piled = 5;
  std::optional<PileUp> found;
  double strongest = 0;
  for (std::size_t count = fewest_piled; count < sorted.size(); count += 1 + count / 16) {
    // Ties stay together.
    count = sorted.end() - std::ranges::lower_bound(sorted, sorted.last(count).front());
    for (const bool has_many_late : {false, true}) {
      const double evidence = evidence_of_pile(sorted, count, has_many_late);
      if (evidence > strongest) {
        const auto pile = sorted.last(count);
        found = {pile[count / 2], count, pile.front() == pile.back()};
        strongest = evidence;
      }
    }
  }
  return found;
}

}  // namespace tactus::wcet
