// Places the boundaries of iterations between the anchors of a repetition.

#include "memtrace/iterations/inference.hpp"

#include <map>
#include <set>
#include <utility>

#include "memtrace/iterations/median.hpp"
#include "memtrace/iterations/repetition.hpp"
#include "memtrace/iterations/usual_sides.hpp"

namespace tactus::memtrace {
namespace {

using Names = std::vector<std::uint32_t>;

/// Past the last name that comes once in each iteration, its end is found by counting another.
struct Route {
  std::uint32_t waypoint = 0;
  std::uint32_t end = 0;
  std::ptrdiff_t times = 0;
};

/// Among the steps, the last usual one of an iteration and the first of the next. An inner loop may
/// have run more often than usual between them, or something else have come between.
struct Ends {
  std::size_t last = 0;
  std::size_t first = 0;
};

/// What a search for the ends found. An unusual iteration can lack either.
struct FoundEnds {
  std::optional<std::size_t> last;
  std::optional<std::size_t> first;

  std::optional<Ends> in_order() const {
    return last && first && *last < *first ? std::optional(Ends{*last, *first}) : std::nullopt;
  }
};

/// A loop whose usual gap is shorter is not paced.
constexpr float least_usual_pause_ns = 50'000;
/// A gap of this share of the period is a pause, whatever the ends of the loop show.
constexpr float sure_pause_share = 0.8F;

class LoopInference {
 public:
  explicit LoopInference(const CallList& calls) : calls_(calls) {
    // With next to no commands, allocations take their place.
    const bool has_commands = std::ranges::count_if(calls, &DriverCall::is_command) > 3;
    const auto is_step = [&](const DriverCall& call) {
      return has_commands ? call.is_operation() : call.kind == DriverCall::Kind::allocation;
    };
    steps_.reserve(std::ranges::count_if(calls, is_step));
    places_.reserve(steps_.capacity());
    float gap_ns = 0;
    for (std::size_t place = 0; place < calls.size(); ++place) {
      const DriverCall& call = calls[place];
      gap_ns = std::max(gap_ns, gap_before(place));
      if (is_step(call)) {
        const std::uint32_t name = has_commands ? call.subject : call.stack;
        steps_.push_back({call.time, std::exchange(gap_ns, 0), name, call.waits ? 1U : 0U});
        places_.push_back(static_cast<std::uint32_t>(place));
      }
    }
  }

  std::optional<Loop> run() {
    Repetition repetition = find_repetition(steps_);
    anchors_ = std::move(repetition.anchors);
    if (anchors_.empty()) {
      return std::nullopt;
    }
    study_typical();
    const std::vector<Ends> ends = sample_ends();
    // In this order, because each finds boundaries by what the one before has learned.
    correct_pause_for_first_allocations(ends);
    sides_ = learn_sides(ends);
    Loop loop{.likeness = repetition.likeness};
    for (const std::uint32_t place : std::span(places_).subspan(examples_[0], pattern_.size())) {
      loop.steps_per_iteration += calls_[place].kind != DriverCall::Kind::wait ? 1 : 0;
      loop.waits = loop.waits || calls_[place].waits;
      loop.launches = loop.launches || calls_[place].kind == DriverCall::Kind::launch;
    }
    std::vector<std::size_t> bounds = boundaries();
    std::size_t first = 0;
    std::size_t end = anchors_.size();
    while (first < end && !is_complete(bounds[first], bounds[first + 1])) {
      ++first;
    }
    while (first < end && !is_complete(bounds[end - 1], bounds[end])) {
      --end;
    }
    // What lies between the loop and an anchor in the start-up or shut-down is no part of it.
    if (first > 0 && first < end) {
      const auto step = follow(to_first_, anchors_[first], anchors_[first - 1] + 1);
      bounds[first] = step ? std::max<std::size_t>(places_[*step], bounds[first]) : bounds[first];
    }
    if (first < end && end < anchors_.size()) {
      const auto step = follow(to_last_, anchors_[end - 1], anchors_[end] - 1);
      bounds[end] = step ? std::min<std::size_t>(places_[*step] + 1, bounds[end]) : bounds[end];
    }
    bounds[first] = sides_.widen_start(calls_, bounds[first]);
    loop.iterations.reserve(end - first);
    for (std::size_t index = first; index < end; ++index) {
      loop.iterations.push_back({.start_time = calls_[bounds[index]].start_time(),
                                 .end_time = calls_[bounds[index + 1] - 1].time});
    }
    return loop.iterations.size() >= 3 ? std::optional(std::move(loop)) : std::nullopt;
  }

 private:
  float gap_before(std::size_t place) const {
    const std::uint64_t start = calls_[place].start_time();
    if (place == 0 || calls_[place].follows_tracing) {
      return 0;
    }
    return static_cast<float>(start - std::min(start, calls_[place - 1].time));
  }

  /// Finds the commonest series of names from one anchor to the next, and where in it an iteration
  /// ends.
  void study_typical() {
    std::map<Names, std::vector<std::size_t>> stretches;
    std::vector<std::size_t> lengths;
    for (const std::size_t index : spread_sample(anchors_.size() - 1, 255)) {
      Names names;
      for (std::size_t step = anchors_[index]; step < anchors_[index + 1]; ++step) {
        names.push_back(steps_[step].name);
      }
      stretches[names].push_back(anchors_[index]);
      lengths.push_back(names.size());
    }
    // A solver that gives up does so after the same number of turns each time, and so looks common.
    std::erase_if(stretches, [longest = 2 * median_of(lengths)](const auto& entry) {
      return entry.first.size() > longest;
    });
    const auto commonest = std::ranges::max_element(stretches, {}, [](const auto& entry) {
      return std::pair(entry.second.size(), -static_cast<double>(entry.first.size()));
    });
    std::tie(pattern_, examples_) = *commonest;
    std::vector<float> periods;
    for (const std::size_t start : examples_) {
      const std::uint64_t period_ns = steps_[start + pattern_.size()].time - steps_[start].time;
      periods.push_back(static_cast<float>(period_ns));
    }
    period_ns_ = median_of(periods);
    std::vector<float> gaps;
    for (std::size_t length = 1; length <= pattern_.size(); ++length) {
      std::vector<float> each;
      each.reserve(examples_.size());
      for (const std::size_t start : examples_) {
        each.push_back(steps_[start + length].gap_ns);
      }
      gaps.push_back(median_of(each));
    }
    const auto tail_end = pattern_.begin() + static_cast<std::ptrdiff_t>(best_tail_length(gaps));
    to_last_ = route_along({pattern_.begin(), tail_end});
    Names head{pattern_.front()};
    head.insert(head.end(), pattern_.rbegin(), std::make_reverse_iterator(tail_end));
    to_first_ = route_along(head);
    pause_ns_ = gaps[tail_end - pattern_.begin() - 1];
    is_paced_ = pause_ns_ >= least_usual_pause_ns &&
                (gaps.size() == 1 || pause_ns_ >= 2 * std::ranges::min(gaps));
  }

  /// A name that comes just as often as the anchor shows, by which of the two came first, on which
  /// side of a boundary it lies. Gives the least and the most steps that then follow the anchor.
  std::pair<std::size_t, std::size_t> possible_tail_lengths() const {
    std::map<std::uint32_t, std::pair<std::size_t, std::size_t>> count_and_first;
    for (std::size_t step = 0; step < steps_.size(); ++step) {
      const std::uint32_t name = steps_[step].name;
      ++count_and_first.try_emplace(name, 0, step).first->second.first;
    }
    std::pair<std::size_t, std::size_t> lengths{1, pattern_.size()};
    for (std::size_t place = 1; place < pattern_.size(); ++place) {
      const auto [count, first] = count_and_first.at(pattern_[place]);
      if (count == anchors_.size() && first < anchors_.front()) {
        lengths.second = std::min(lengths.second, place);
      } else if (count == anchors_.size()) {
        lengths.first = place + 1;
      }
    }
    return lengths;
  }

  /// How many of the pattern's steps belong to the anchor's own iteration. `gaps` follow each.
  std::size_t best_tail_length(const std::vector<float>& gaps) const {
    const std::size_t size = pattern_.size();
    std::size_t before_first = 0;
    while (before_first < std::min<std::size_t>(size - 1, anchors_.front()) &&
           steps_[anchors_.front() - before_first - 1].name == pattern_[size - before_first - 1]) {
      ++before_first;
    }
    std::size_t from_last = 0;
    while (from_last < std::min(size, steps_.size() - anchors_.back()) &&
           steps_[anchors_.back() + from_last].name == pattern_[from_last]) {
      ++from_last;
    }
    const auto possible = possible_tail_lengths();
    // The host's own work within an iteration looks like a pause, so the ends of the loop count for
    // more than any but a very long one.
    const auto merit = [&](std::size_t length) {
      constexpr float least_pause_ns = 100'000;
      const float gap_ns = gaps[length - 1];
      const int whole_ends =
          (size - length <= before_first ? 1 : 0) + (length <= from_last ? 1 : 0);
      return std::tuple(gap_ns >= std::max(period_ns_ * sure_pause_share, least_pause_ns),
                        length >= possible.first && length <= possible.second, whole_ends == 2,
                        gap_ns >= std::max(period_ns_ / 4, least_pause_ns),
                        steps_[examples_[0] + length - 1].waits != 0, whole_ends, gap_ns);
    };
    std::size_t best = size;
    for (std::size_t length = 1; length < size; ++length) {
      best = merit(length) > merit(best) ? length : best;
    }
    return best;
  }

  /// The way from an anchor to one end of its iteration. `names` lead there from the anchor, which
  /// is the first of them.
  Route route_along(const Names& names) const {
    std::map<std::uint32_t, int> counts;
    for (const std::uint32_t name : pattern_) {
      ++counts[name];
    }
    // One that depends on the input, as the kernel for a size does, is missing from many.
    std::map<std::uint32_t, std::size_t> totals;
    for (std::size_t step = anchors_.front(); step < anchors_.back(); ++step) {
      if (const auto known = counts.find(steps_[step].name);
          known != counts.end() && known->second == 1) {
        ++totals[known->first];
      }
    }
    const auto comes_once_in_each = [&](std::uint32_t name) {
      const double share =
          static_cast<double>(totals[name] + 1) / static_cast<double>(anchors_.size());
      return share > 0.95 && share < 1.02;
    };
    const auto waypoint = std::find_if(names.rbegin(), names.rend() - 1, comes_once_in_each);
    const auto from = waypoint.base() - 1;
    return {*from, names.back(), std::count(from, names.end(), names.back())};
  }

  /// Goes from the anchor towards `limit`, and no further. Where the last name comes less often
  /// than usual, as that of a shorter inner loop does, the last that it finds is the end.
  std::optional<std::size_t> follow(const Route& route, std::size_t anchor,
                                    std::size_t limit) const {
    std::optional<std::size_t> end;
    std::ptrdiff_t times = 0;
    bool is_past_waypoint = false;
    for (std::size_t step = anchor;; anchor < limit ? ++step : --step) {
      is_past_waypoint = is_past_waypoint || steps_[step].name == route.waypoint;
      if (is_past_waypoint && steps_[step].name == route.end) {
        end = step;
        ++times;
      }
      if (times == route.times || step == limit) {
        return end;
      }
    }
  }

  /// What an iteration frees after its last step is still its own, unless a pause comes first.
  std::size_t end_after(std::size_t step) const {
    std::size_t end = places_[step] + 1;
    while (end < calls_.size() && calls_[end].kind == DriverCall::Kind::release &&
           (!is_paced_ || gap_before(end) < pause_ns_ / 2)) {
      ++end;
    }
    return end;
  }

  std::size_t place_after_longest_gap(std::size_t from, std::size_t to) const {
    std::size_t longest = from;
    for (std::size_t place = from; place <= to; ++place) {
      longest = gap_before(place) > gap_before(longest) ? place : longest;
    }
    return longest;
  }

  bool is_usual_pause(float gap_ns) const {
    return gap_ns > pause_ns_ * 0.6F && gap_ns < pause_ns_ * 2;
  }

  /// The place from `from` to `to` that follows the likeliest pause. Beside a gap of the usual
  /// length, a longer one is a stall.
  std::size_t place_after_pause(std::size_t from, std::size_t to) const {
    const auto merit = [&](std::size_t place) {
      return std::pair(is_usual_pause(gap_before(place)), gap_before(place));
    };
    std::size_t best = from;
    for (std::size_t place = from + 1; place <= to; ++place) {
      // A loop that has run over its period does not pause, so a gap after that is no boundary.
      // But one that sleeps for a fixed time makes its usual pause even after a stall.
      const auto elapsed_ns = static_cast<float>(calls_[place - 1].time - calls_[from - 1].time);
      const float stall_ns = is_usual_pause(gap_before(place)) ? gap_before(best) : 0;
      if (elapsed_ns - stall_ns > period_ns_) {
        continue;
      }
      best = merit(place) > merit(best) ? place : best;
    }
    return best;
  }

  /// The place of the first call of the later anchor's iteration.
  std::size_t boundary_between(std::size_t earlier, std::size_t later) const {
    const FoundEnds found = find_ends(earlier, later);
    if (const std::optional<Ends> ends = found.in_order()) {
      return boundary_at(*ends);
    }
    const std::size_t longest = place_after_longest_gap(places_[earlier] + 1, places_[later]);
    if (is_paced_ && gap_before(longest) >= pause_ns_ / 4) {
      return longest;
    }
    if (found.last && !found.first) {
      return end_after(*found.last);
    }
    return found.first && !found.last ? places_[*found.first] : longest;
  }

  std::size_t boundary_at(const Ends& ends) const {
    const auto [last, first] = ends;
    std::size_t step = last;
    for (std::size_t next = step + 1; to_last_.times > 1 && next < first; ++next) {
      step = steps_[next].name == to_last_.end ? next : step;
    }
    if (!is_paced_) {
      return end_after(step);
    }
    const auto [from, to] = sides_.narrow(calls_, places_[last] + 1, places_[first]);
    const std::size_t place = place_after_pause(from, to);
    return gap_before(place) >= pause_ns_ / 4 ? place : std::clamp(end_after(step), from, to);
  }

  FoundEnds find_ends(std::size_t earlier, std::size_t later) const {
    return {.last = follow(to_last_, earlier, later - 1),
            .first = follow(to_first_, later, earlier + 1)};
  }

  std::vector<Ends> sample_ends() const {
    std::vector<Ends> ends;
    for (const std::size_t index : spread_sample(anchors_.size() - 1, 255)) {
      if (const auto both = find_ends(anchors_[index], anchors_[index + 1]).in_order()) {
        ends.push_back(*both);
      }
    }
    return ends;
  }

  /// Where each iteration begins by allocating, the host's work after that only looks like a pause.
  void correct_pause_for_first_allocations(const std::vector<Ends>& ends) {
    if (!is_paced_ || pause_ns_ >= period_ns_ * sure_pause_share) {
      return;
    }
    sides_.learn_start(calls_, first_place());
    std::vector<float> pauses;
    for (const auto& [last, first] : ends) {
      const auto [from, to] = sides_.narrow(calls_, places_[last] + 1, places_[first]);
      if (to < places_[first]) {
        pauses.push_back(gap_before(place_after_longest_gap(from, to)));
      }
    }
    if (2 * pauses.size() > ends.size()) {
      pause_ns_ = median_of(pauses);
      is_paced_ = pause_ns_ >= least_usual_pause_ns;
    }
  }

  /// From the boundaries that leave no doubt.
  UsualSides learn_sides(const std::vector<Ends>& ends) const {
    UsualSides sides = sides_;
    for (const Ends& each : ends) {
      const std::size_t boundary = boundary_at(each);
      if (!is_paced_ || is_usual_pause(gap_before(boundary))) {
        sides.learn(calls_, places_[each.last] + 1, boundary, places_[each.first]);
      }
    }
    return sides;
  }

  /// The route's waypoint, if only the loop's own names lead there from the anchor towards `limit`,
  /// however often an inner loop repeats them. Otherwise the anchor.
  std::size_t waypoint_from(const Route& route, std::size_t anchor, std::size_t limit) const {
    const std::set own_names(pattern_.begin(), pattern_.end());
    for (std::size_t step = anchor; own_names.contains(steps_[step].name);
         anchor < limit ? ++step : --step) {
      if (steps_[step].name == route.waypoint) {
        return step;
      }
      if (step == limit) {
        break;
      }
    }
    return anchor;
  }

  /// How far from its anchor the loop's first or last step is sought. The first iteration may set
  /// things up as it goes.
  std::size_t reach() const {
    return 2 * pattern_.size() + 8;
  }

  /// Of the loop's first step.
  std::size_t first_place() const {
    const std::size_t first = anchors_.front();
    const std::size_t earliest = waypoint_from(to_first_, first, 0);
    const std::size_t limit = earliest - std::min(earliest, reach());
    return places_[follow(to_first_, first, limit).value_or(first)];
  }

  /// The place of each anchor's first call, and then the end of the last one's calls.
  std::vector<std::size_t> boundaries() const {
    const std::size_t last = anchors_.back();
    std::vector<std::size_t> bounds{first_place()};
    for (std::size_t index = 1; index < anchors_.size(); ++index) {
      bounds.push_back(boundary_between(anchors_[index - 1], anchors_[index]));
    }
    const std::size_t latest = waypoint_from(to_last_, last, steps_.size() - 1);
    const std::size_t limit = std::min(latest + reach(), steps_.size() - 1);
    const std::optional<std::size_t> last_step = follow(to_last_, last, limit);
    // Without its last step it was cut short, and ends where it began.
    bounds.push_back(last_step ? places_[*last_step] + 1 : bounds.back());
    return bounds;
  }

  /// Whether those calls have most of what a typical iteration does.
  bool is_complete(std::size_t first, std::size_t end) const {
    std::map<std::uint32_t, int> lacking;
    for (const std::uint32_t name : pattern_) {
      ++lacking[name];
    }
    std::size_t found = 0;
    for (auto place = std::ranges::lower_bound(places_, first);
         place != places_.end() && *place < end; ++place) {
      found += lacking[steps_[place - places_.begin()].name]-- > 0 ? 1 : 0;
    }
    return 2 * found > pattern_.size();
  }

  const CallList& calls_;
  std::vector<Step> steps_;
  /// Of each step among the calls.
  std::vector<std::uint32_t> places_;
  std::vector<std::uint32_t> anchors_;
  /// The names from an anchor to the next, and the anchors at which just those begin.
  Names pattern_;
  std::vector<std::size_t> examples_;
  float period_ns_ = 0;
  Route to_first_;
  Route to_last_;
  /// The usual gap between iterations, and whether that tells a boundary from other gaps.
  float pause_ns_ = 0;
  bool is_paced_ = false;
  UsualSides sides_;
};

}  // namespace

std::optional<Loop> infer_loop(const CallList& calls) {
  return LoopInference(calls).run();
}

}  // namespace tactus::memtrace
