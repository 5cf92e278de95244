// A step that comes once in each iteration cuts the series into stretches that are alike. So each
// name, and each pair of names, is tried as that anchor. docs/deadlines.md has the rules.

#include "memtrace/iterations/repetition.hpp"

#include <map>
#include <numeric>

#include "memtrace/iterations/median.hpp"

namespace tactus::memtrace {
namespace {

constexpr std::size_t least_anchors = 3;
constexpr std::uint32_t any_name = UINT32_MAX;

/// A step's name, and that of the step before it where that matters.
struct AnchorKey {
  std::uint32_t name = 0;
  std::uint32_t after = any_name;

  auto operator<=>(const AnchorKey&) const = default;
};

struct Candidate {
  AnchorKey key;
  std::size_t count = 0;
  double likeness = 0;
  /// The same, but that no stretch counts as more than twice as long as the typical one.
  double capped_likeness = 0;
  /// The share of the steps that lie in its iterations.
  double coverage = 0;
  /// These three are of its typical stretch.
  bool waits = false;
  double longest_gap_ns = 0;
  double period_ns = 0;
};

struct NameFacts {
  std::size_t count = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};

class AnchorSearch {
 public:
  explicit AnchorSearch(std::span<const Step> steps) : steps_(steps) {
    for (std::size_t place = 0; place < steps.size(); ++place) {
      names_.resize(std::max<std::size_t>(names_.size(), steps[place].name + 1));
      NameFacts& name = names_[steps[place].name];
      name.first = name.count++ == 0 ? place : name.first;
      name.last = place;
    }
    std::vector<std::size_t> counts;
    for (const std::size_t place : spread_sample(steps.size(), 1001)) {
      counts.push_back(names_[steps[place].name].count);
    }
    least_common_count_ = median_of(counts) / 8;
    const std::size_t length = std::min<std::size_t>(steps.size(), 1 << 17);
    window_ = steps.subspan((steps.size() - length) / 2, length);
  }

  Repetition run() const {
    std::vector<Candidate> candidates;
    for (const AnchorKey& key : keys_to_try()) {
      candidates.push_back(judge(key));
    }
    // One frame in which an inner loop runs very long must not hide that there are frames.
    std::vector<Candidate> outers = candidates;
    std::ranges::for_each(outers, [](Candidate& outer) { outer.likeness = outer.capped_likeness; });
    drop_unfit(outers);
    drop_unfit(candidates);
    const Candidate* chosen = finest_of(candidates, 0.6);
    if (chosen == nullptr) {
      return {};
    }
    Candidate loop = *chosen;
    while (true) {
      std::erase_if(outers, [&](const Candidate& outer) { return !encloses(outer, loop); });
      const Candidate* const outer = finest_of(outers, 0.5);
      if (outer == nullptr) {
        return {grouped_by_pauses(anchors_of(loop.key, steps_), loop), loop.likeness};
      }
      loop = *outer;
    }
  }

 private:
  /// A rare step between two others does not part them.
  void for_each_pair(std::span<const Step> steps, auto visit) const {
    std::uint32_t before = any_name;
    for (std::size_t place = 0; place < steps.size(); ++place) {
      const std::uint32_t name = steps[place].name;
      visit(place, AnchorKey{name, before});
      before = names_[name].count >= least_common_count_ ? name : before;
    }
  }

  std::vector<std::uint32_t> anchors_of(AnchorKey key, std::span<const Step> steps) const {
    std::vector<std::uint32_t> anchors;
    for_each_pair(steps, [&](std::size_t place, AnchorKey found) {
      if (found.name == key.name && (key.after == any_name || found.after == key.after)) {
        anchors.push_back(static_cast<std::uint32_t>(place));
      }
    });
    return anchors;
  }

  /// Those that come equally often cut much the same stretches, so a few of them stand for all.
  std::vector<AnchorKey> keys_to_try() const {
    constexpr std::size_t most_of_one_count = 3;
    constexpr std::size_t most_keys = 256;
    std::map<AnchorKey, std::size_t> singles;
    std::map<AnchorKey, std::size_t> pairs;
    for_each_pair(window_, [&](std::size_t /*place*/, AnchorKey key) {
      ++singles[{key.name}];
      pairs[key] += key.after != any_name ? 1 : 0;
    });
    std::vector<AnchorKey> keys;
    std::map<std::size_t, std::size_t> tried_by_count;
    for (const auto* const counts : {&singles, &pairs}) {
      std::vector<std::pair<AnchorKey, std::size_t>> ranked(counts->begin(), counts->end());
      std::ranges::stable_sort(ranked, std::greater{}, &std::pair<AnchorKey, std::size_t>::second);
      for (const auto& [key, count] : ranked) {
        // A pair adds nothing if its second name has hardly any other before it.
        const bool is_new = key.after == any_name || 4 * count <= 3 * singles.at({key.name});
        if (count >= least_anchors && is_new && keys.size() < most_keys &&
            tried_by_count[count]++ < most_of_one_count) {
          keys.push_back(key);
        }
      }
    }
    return keys;
  }

  /// Fills in the candidate's typical stretch, and gives how often that has each name.
  std::vector<std::uint32_t> study_typical(const std::vector<std::uint32_t>& anchors,
                                           Candidate& candidate) const {
    const std::vector<std::size_t> sample = spread_sample(anchors.size() - 1, 41);
    std::map<std::uint32_t, std::vector<std::uint32_t>> counts;
    std::vector<double> gaps;
    std::vector<double> periods;
    for (std::size_t index = 0; index < sample.size(); ++index) {
      const std::size_t first = anchors[sample[index]];
      const auto stretch = window_.subspan(first + 1, anchors[sample[index] + 1] - first);
      for (const Step& step : stretch) {
        ++counts.try_emplace(step.name, sample.size()).first->second[index];
      }
      gaps.push_back(std::ranges::max(stretch, {}, &Step::gap_ns).gap_ns);
      periods.push_back(static_cast<double>(stretch.back().time - window_[first].time));
    }
    candidate.longest_gap_ns = median_of(gaps);
    candidate.period_ns = median_of(periods);
    std::vector<std::uint32_t> typical(names_.size());
    for (const auto& [name, each] : counts) {
      typical[name] = median_of(each);
    }
    return typical;
  }

  /// Whether most anchors are followed by much the same steps as the anchor before. A few long
  /// stretches of steps at random have much the same names too, but not in the same order.
  bool begin_alike(const std::vector<std::uint32_t>& anchors) const {
    std::size_t alike = 0;
    for (std::size_t index = 2; index < anchors.size(); ++index) {
      const std::size_t length = std::min(anchors[index] - anchors[index - 1], 12U);
      std::size_t equal = 0;
      for (std::size_t offset = 0; offset < length; ++offset) {
        equal +=
            window_[anchors[index - 2] + offset].name == window_[anchors[index - 1] + offset].name;
      }
      alike += 3 * equal >= 2 * length ? 1 : 0;
    }
    return 3 * alike >= anchors.size() - 2;
  }

  /// Of the steps that a stretch or the typical one has, the likeness is the share that both have.
  Candidate judge(AnchorKey key) const {
    const std::vector<std::uint32_t> anchors = anchors_of(key, window_);
    Candidate candidate{key, anchors.size()};
    if (anchors.size() < 32 && !begin_alike(anchors)) {
      return candidate;
    }
    std::vector<std::uint32_t> typical = study_typical(anchors, candidate);
    const double typical_size = std::accumulate(typical.begin(), typical.end(), 0.0);
    std::vector<std::uint32_t> seen(names_.size());
    double shared = 0;
    double beyond_cap = 0;
    std::size_t waiting = 0;
    for (std::size_t index = 1; index < anchors.size(); ++index) {
      const auto stretch = window_.subspan(anchors[index - 1], anchors[index] - anchors[index - 1]);
      for (const Step& step : stretch) {
        shared += ++seen[step.name] <= typical[step.name] ? 1 : 0;
      }
      for (const Step& step : stretch) {
        seen[step.name] = 0;
      }
      beyond_cap += std::max(static_cast<double>(stretch.size()) - 2 * typical_size, 0.0);
      waiting += std::ranges::any_of(stretch, [](const Step& step) { return step.waits; }) ? 1 : 0;
    }
    const auto spanned = static_cast<double>(anchors.back() - anchors.front());
    const double either = spanned + typical_size * static_cast<double>(anchors.size() - 1) - shared;
    candidate.likeness = shared / either;
    candidate.capped_likeness = shared / (either - beyond_cap);
    candidate.waits = 3 * waiting > 2 * (anchors.size() - 1);
    candidate.coverage =
        std::min((spanned + typical_size) / static_cast<double>(window_.size()), 1.0);
    return candidate;
  }

  /// A loop of the start-up is not the main one, and one that never waits is a part of one that
  /// does.
  static void drop_unfit(std::vector<Candidate>& candidates) {
    std::erase_if(candidates, [](const Candidate& each) {
      return each.likeness < 0.5 || 3 * each.coverage < 1;
    });
    double widest = 0;
    for (const Candidate& candidate : candidates) {
      widest = std::max(widest, candidate.likeness >= 0.6 ? candidate.coverage : 0);
    }
    std::erase_if(candidates, [&](const Candidate& each) { return each.coverage < 0.7 * widest; });
    if (std::ranges::any_of(
            candidates, [](const Candidate& each) { return each.waits && each.likeness >= 0.6; })) {
      std::erase_if(candidates, [](const Candidate& each) { return !each.waits; });
    }
  }

  /// Of those that are nearly the most alike, the best of the ones with about the most iterations.
  static const Candidate* finest_of(const std::vector<Candidate>& candidates,
                                    double least_likeness) {
    for (const Candidate& candidate : candidates) {
      // A few stretches may be much alike by chance.
      const double doubt = (1 - candidate.likeness) * 16 / static_cast<double>(candidate.count);
      // Where none waits, only exactness tells an iteration from a part of one.
      const double share = candidate.waits ? 0.8 : 0.9;
      least_likeness = std::max(least_likeness, (candidate.likeness - doubt) * share);
    }
    std::size_t most = 0;
    for (const Candidate& candidate : candidates) {
      most = std::max(most, candidate.likeness >= least_likeness ? candidate.count : 0);
    }
    // Any step that comes between the two of a pair hides it.
    const auto merit = [](const Candidate& candidate) {
      return candidate.likeness * candidate.coverage * (candidate.key.after == any_name ? 1 : 0.95);
    };
    const Candidate* best = nullptr;
    for (const Candidate& candidate : candidates) {
      if (candidate.likeness >= least_likeness && 10 * candidate.count >= 6 * most &&
          (best == nullptr || merit(candidate) > merit(*best))) {
        best = &candidate;
      }
    }
    return best;
  }

  static bool is_paced(const Candidate& loop) {
    constexpr double least_pause_ns = 300'000;
    return loop.longest_gap_ns >= std::max(least_pause_ns, loop.period_ns / 5);
  }

  /// Whether most outer anchors have a pause between the two inner anchors round them. A stall may
  /// lie anywhere in a long stretch, and an inner loop that is often late pauses only now and then,
  /// so pauses must also be much rarer between the other inner anchors.
  bool pauses_at(const Candidate& outer, const Candidate& inner) const {
    struct Stretches {
      std::size_t all = 0;
      std::size_t paused = 0;
    };
    const double least_pause_ns = std::max(4 * inner.longest_gap_ns, outer.longest_gap_ns / 2);
    const std::vector<std::uint32_t> outer_anchors = anchors_of(outer.key, window_);
    const std::vector<std::uint32_t> inner_anchors = anchors_of(inner.key, window_);
    Stretches with_anchor;
    Stretches others;
    for (std::size_t index = 1; index < inner_anchors.size(); ++index) {
      const std::uint32_t from = inner_anchors[index - 1];
      const std::uint32_t to = inner_anchors[index];
      const auto next = std::ranges::upper_bound(outer_anchors, from);
      Stretches& kind = next != outer_anchors.end() && *next <= to ? with_anchor : others;
      const auto stretch = window_.subspan(from + 1, to - from);
      ++kind.all;
      kind.paused += std::ranges::max(stretch, {}, &Step::gap_ns).gap_ns >= least_pause_ns ? 1 : 0;
    }
    return with_anchor.paused > 0 && 2 * with_anchor.paused >= with_anchor.all &&
           with_anchor.paused * others.all >= 2 * others.paused * with_anchor.all;
  }

  /// Otherwise the rarer steps are something that the inner loop does now and then.
  bool encloses(const Candidate& outer, const Candidate& inner) const {
    if (10 * outer.count >= 6 * inner.count) {
      return false;
    }
    const bool is_beyond_chance = outer.count >= 8 || outer.likeness >= 0.95;
    if (is_beyond_chance && is_paced(outer) && pauses_at(outer, inner)) {
      return true;
    }
    // It has steps of its own both before the inner loop's first iteration and after its last.
    const NameFacts& within = names_[inner.key.name];
    const std::size_t count = names_[outer.key.name].count;
    const auto has = [&](auto is_outside) {
      return std::ranges::any_of(names_, [&](const NameFacts& name) {
        return name.count == count && name.first < within.last && name.last > within.first &&
               is_outside(name);
      });
    };
    return !is_paced(inner) && outer.key.after == any_name && has([&](const NameFacts& name) {
      return name.first < within.first && name.last < within.last;
    }) && has([&](const NameFacts& name) {
      return name.last > within.last && name.first > within.first;
    });
  }

  /// A frame may do the same thing several times, as for each of four cameras, and then pause.
  std::vector<std::uint32_t> grouped_by_pauses(std::vector<std::uint32_t> anchors,
                                               const Candidate& loop) const {
    const double least_pause_ns = std::max(1e6, 4 * loop.longest_gap_ns);
    std::vector<std::size_t> pauses;
    std::vector<std::size_t> distances;
    for (std::size_t index = 1; index < anchors.size(); ++index) {
      const auto stretch =
          steps_.subspan(anchors[index - 1] + 1, anchors[index] - anchors[index - 1]);
      if (std::ranges::max(stretch, {}, &Step::gap_ns).gap_ns >= least_pause_ns) {
        distances.push_back(index - (pauses.empty() ? 0 : pauses.back()));
        pauses.push_back(index);
      }
    }
    const std::size_t group = median_of(distances);
    const auto regular = static_cast<std::size_t>(std::ranges::count(distances, group));
    const auto in_step = static_cast<std::size_t>(
        std::ranges::count_if(pauses, [&](std::size_t index) { return index % group == 0; }));
    if (group < 2 || regular < least_anchors || 2 * regular * group < anchors.size() ||
        4 * in_step < 3 * pauses.size()) {
      return anchors;
    }
    std::vector<std::uint32_t> grouped;
    for (std::size_t index = 0; index < anchors.size(); index += group) {
      grouped.push_back(anchors[index]);
    }
    return grouped;
  }

  std::span<const Step> steps_;
  /// The middle of a long series stands for it while candidates are judged.
  std::span<const Step> window_;
  std::vector<NameFacts> names_;
  std::size_t least_common_count_ = 0;
};

}  // namespace

Repetition find_repetition(std::span<const Step> steps) {
  return AnchorSearch(steps).run();
}

}  // namespace tactus::memtrace
