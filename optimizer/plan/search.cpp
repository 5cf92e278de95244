#include "optimizer/plan/search.hpp"

#include <algorithm>
#include <numeric>

#include "optimizer/plan/blocks.hpp"
#include "optimizer/plan/greedy.hpp"

namespace tactus::optimizer {
namespace {

/// Visits the pairs of ranges that overlap in time, until one gives true.
bool any_meeting(const Item& one, const Item& other, const auto& visit) {
  auto mine = one.live.begin();
  auto theirs = other.live.begin();
  while (mine != one.live.end() && theirs != other.live.end()) {
    if (mine->start < theirs->end && theirs->start < mine->end && visit(*mine, *theirs)) {
      return true;
    }
    ++(mine->end <= theirs->end ? mine : theirs);
  }
  return false;
}

bool meet(const Item& one, const Item& other) {
  return any_meeting(one, other, [](const LiveRange&, const LiveRange&) { return true; });
}

/// How far their windows let the upper of two neighbours sink into the lower.
std::uint64_t sinking(const Item& upper, const Item& lower) {
  std::uint64_t least = no_limit;
  any_meeting(upper, lower, [&](const LiveRange& above, const LiveRange& below) {
    least = std::min(least, above.free_below + below.free_above);
    return least == 0;
  });
  return least;
}

bool has_window(const Item& item) {
  return std::ranges::any_of(item.live, [](const auto& range) { return range.free_bytes() > 0; });
}

std::uint64_t common_grain(const Part& part) {
  std::uint64_t grain = 0;
  for (const Item& item : part.items) {
    grain = std::gcd(grain, item.fixed_offset.value_or(item.alignment));
  }
  return std::max<std::uint64_t>(grain, 1);
}

bool is_live_in(const Item& item, std::uint64_t section) {
  const auto after = std::ranges::upper_bound(item.live, section, {}, &LiveRange::end);
  return after != item.live.end() && after->start <= section;
}

/// From 0 up to 1. The standard distributions differ between libraries.
double fraction(std::mt19937_64& random) {
  return static_cast<double>(random() >> 11) * 0x1p-53;
}

}  // namespace

bool Search::can_take(const Part& part) {
  constexpr std::size_t most_items = 4000;
  return part.items.size() <= most_items;
}

Search::Search(const Part& part, const PackOptions& options, Budget& budget)
    : part_(part),
      block_bytes_(options.block_bytes),
      budget_(budget),
      random_(options.seed),
      neighbours_(part.items.size()),
      obstacles_(part.items.size()),
      has_windows_(std::ranges::any_of(part.items, has_window)),
      grain_(has_windows_ ? 1 : common_grain(part)),
      states_(part.items.size()),
      sections_(part.sections) {
  for (std::uint32_t one = 0; one < part.items.size(); ++one) {
    for (std::uint32_t other = 0; other < one; ++other) {
      if (meet(part.items[one], part.items[other])) {
        neighbours_[one].push_back(other);
        neighbours_[other].push_back(one);
        is_exact_ = is_exact_ && offset_upon(one, other, 0) > 0 && offset_upon(other, one, 0) > 0;
      }
    }
    budget_.spend(one);
    states_[one].rest = part.items[one].fixed_offset.value_or(0);
    states_[one].room = round_up(part.items[one].size, grain_);
  }
  const auto is_obstacle = [&](auto other) { return !is_exact_ || part.items[other].fixed_offset; };
  for (std::uint32_t item = 0; item < part.items.size(); ++item) {
    if (!part.items[item].fixed_offset) {
      std::ranges::copy_if(neighbours_[item], std::back_inserter(obstacles_[item]), is_obstacle);
      states_[item].rest = first_clear_offset(item, 0);
    }
  }
}

Search::Outcome Search::attempt(std::uint64_t height, std::uint64_t most_dead_ends) {
  undo_to(0);
  height_ = height;
  ceiling_ = round_up(height, grain_);
  dead_ends_left_ = most_dead_ends;
  const std::vector<double> priorities =
      priorities_of(part_, all_priorities[random_() % all_priorities.size()]);
  const double noise = fraction(random_);
  for (std::size_t item = 0; item < states_.size(); ++item) {
    states_[item].priority = priorities[item] * (1 + noise * fraction(random_));
  }
  for (Section& section : sections_) {
    section.weight = 1 + (section.weight - 1) / 2;
  }
  std::vector<std::uint32_t> all(states_.size());
  std::iota(all.begin(), all.end(), 0);
  return solve_apart(all);
}

Layout Search::layout() const {
  std::vector<std::uint64_t> offsets(states_.size());
  std::ranges::transform(states_, offsets.begin(), &State::rest);
  return {part_, std::move(offsets)};
}

// Once the items that join two stretches of time are placed, a dead end in one is no reason to
// try the other again.
Search::Outcome Search::solve_apart(Group items) {
  std::vector<std::pair<double, Group>> groups;
  while (!items.empty()) {
    std::size_t count = 0;
    const std::uint64_t start = part_.items[items[0]].live.front().start;
    std::uint64_t end = start + 1;
    for (; count < items.size() && part_.items[items[count]].live.front().start < end; ++count) {
      end = std::max(end, part_.items[items[count]].live.back().end);
    }
    double weight = 0;
    for (std::uint64_t section = start; section < end; ++section) {
      weight = std::max(weight, sections_[section].weight);
    }
    groups.emplace_back(-weight, items.first(count));
    items = items.subspan(count);
  }
  std::ranges::stable_sort(groups, {}, [](const auto& group) { return group.first; });
  for (const auto& [weight, group] : groups) {
    if (const Outcome outcome = solve(group); outcome != Outcome::found) {
      return outcome;
    }
  }
  return Outcome::found;
}

Search::Outcome Search::solve(Group items) {
  Interval reach{part_.items[items[0]].live.front().start, 0};
  for (const std::uint32_t item : items) {
    reach.end = std::max(reach.end, part_.items[item].live.back().end);
  }
  std::vector<std::uint32_t> others;
  while (!budget_.is_spent() && dead_ends_left_ > 0) {
    if (!bound_items(items) || !bound_sections(items, reach)) {
      --dead_ends_left_;
      return Outcome::impossible;
    }
    const std::uint32_t chosen = choose(items, reach);
    others.assign(items.begin(), items.end());
    std::erase(others, chosen);
    const std::size_t changes = trail_.size();
    place(chosen);
    if (const Outcome outcome = solve_apart(others); outcome != Outcome::impossible) {
      return outcome;
    }
    undo_to(changes);
    if (part_.items[chosen].fixed_offset) {
      return Outcome::impossible;
    }
    change(states_[chosen].barred_rest, states_[chosen].rest);
  }
  return Outcome::gave_up;
}

bool Search::bound_items(Group items) {
  std::uint64_t lowest = no_limit;
  for (const std::uint32_t item : items) {
    State& state = states_[item];
    state.least = state.rest;
    lowest = state.is_barred() ? lowest : std::min(lowest, state.rest);
  }
  for (const std::uint32_t item : items) {
    State& state = states_[item];
    if (!state.is_barred()) {
      continue;
    }
    std::uint64_t lowest_start = no_limit;
    state.least = no_limit;
    for (const std::uint32_t other : neighbours_[item]) {
      if (lowest != no_limit && states_[other].is_placed == 0) {
        const std::uint64_t start = std::max(states_[other].least, lowest);
        lowest_start = std::min(lowest_start, start);
        state.least = std::min(state.least, offset_upon(item, other, start));
      }
    }
    budget_.spend(neighbours_[item].size());
    // If it fits below all that it meets, then it might as well have stayed where it was tried.
    if (state.rest + part_.items[item].size <= lowest_start) {
      return false;
    }
  }
  return true;
}

// In each section, the items that cannot lie below an offset must fit above it.
bool Search::bound_sections(Group items, Interval reach) {
  constexpr std::uint64_t steps_to_sort = 16;
  by_least_.clear();
  for (const std::uint32_t item : items) {
    // Only an exact search knows how high a barred item has to lie.
    if (is_exact_ || !states_[item].is_barred()) {
      by_least_.emplace_back(states_[item].least, item);
    }
  }
  std::ranges::sort(by_least_, std::greater{});
  for (std::uint64_t index = reach.start; index < reach.end; ++index) {
    sections_[index] = {.weight = sections_[index].weight};
  }
  std::uint64_t steps = steps_to_sort * items.size();
  bool fits = true;
  for (auto entry = by_least_.begin(); fits && entry != by_least_.end(); ++entry) {
    const auto [least, item] = *entry;
    const bool sticks_out = least + part_.items[item].size > height_;
    const std::uint64_t most_load = sticks_out ? 0 : ceiling_ - least;
    for (const LiveRange& range : part_.items[item].live) {
      const std::uint64_t room = states_[item].room - range.free_bytes();
      steps += range.end - range.start;
      for (Section& section : std::span(sections_).subspan(range.start, range.end - range.start)) {
        section.load += room;
        section.floor = least;
        if (section.load > most_load) {
          section.weight += 1;
          fits = false;
        }
      }
    }
  }
  budget_.spend(steps);
  return fits;
}

// An item is ready when it would lie on the floor of each of its sections, so that nothing could
// still go below it. The lowest always is.
std::uint32_t Search::choose(Group items, Interval reach) {
  for (const std::uint32_t item : items) {
    const State& state = states_[item];
    if (state.is_barred()) {
      continue;
    }
    bool is_on_a_floor = false;
    bool is_ready = true;
    for (const LiveRange& range : part_.items[item].live) {
      for (std::uint64_t index = range.start; index < range.end; ++index) {
        const bool is_on_floor = sections_[index].floor == state.rest;
        sections_[index].candidates += is_on_floor ? 1 : 0;
        is_on_a_floor = is_on_a_floor || is_on_floor;
        is_ready = is_ready && is_on_floor;
      }
    }
    for (const LiveRange& range : part_.items[item].live) {
      for (std::uint64_t index = range.start; is_on_a_floor && !is_ready && index < range.end;
           ++index) {
        sections_[index].must_wait |= sections_[index].floor == state.rest;
      }
    }
  }
  std::uint64_t tightest = 0;
  double least_freedom = std::numeric_limits<double>::infinity();
  for (std::uint64_t index = reach.start; index < reach.end; ++index) {
    const Section& section = sections_[index];
    if (section.candidates == 0 || section.must_wait) {
      continue;
    }
    const bool may_stay_empty = section.floor + section.load < ceiling_;
    const double freedom = (section.candidates + (may_stay_empty ? 1 : 0)) / section.weight;
    if (freedom < least_freedom) {
      least_freedom = freedom;
      tightest = index;
    }
  }
  std::uint32_t chosen = 0;
  double highest = -1;
  for (const std::uint32_t item : items) {
    const State& state = states_[item];
    if (state.rest == sections_[tightest].floor && !state.is_barred() && state.priority > highest &&
        is_live_in(part_.items[item], tightest)) {
      chosen = item;
      highest = state.priority;
    }
  }
  return chosen;
}

void Search::place(std::uint32_t item) {
  change(states_[item].is_placed, 1);
  for (const std::uint32_t other : neighbours_[item]) {
    State& state = states_[other];
    if (state.is_placed != 0 || part_.items[other].fixed_offset) {
      continue;
    }
    const std::uint64_t upon = offset_upon(other, item, states_[item].rest);
    if (is_exact_ ? state.rest < upon : collides(other, state.rest, item)) {
      change(state.rest, first_clear_offset(other, upon));
    }
  }
}

std::uint64_t Search::first_clear_offset(std::uint32_t item, std::uint64_t offset) {
  const auto is_in_the_way = [&](std::uint32_t other) {
    const bool is_there = states_[other].is_placed != 0 || part_.items[other].fixed_offset;
    return is_there && collides(item, offset, other);
  };
  for (;;) {
    offset = next_legal_offset(part_.items[item], offset, block_bytes_);
    const auto obstacle = std::ranges::find_if(obstacles_[item], is_in_the_way);
    if (obstacle == obstacles_[item].end()) {
      return offset;
    }
    budget_.spend(obstacles_[item].size());
    offset = offset_upon(item, *obstacle, states_[*obstacle].rest);
  }
}

// As in MiniMalloc, one of two neighbours is the upper one at all times, whatever their windows.
bool Search::collides(std::uint32_t item, std::uint64_t offset, std::uint32_t obstacle) const {
  const std::uint64_t there = states_[obstacle].rest;
  return offset < offset_upon(item, obstacle, there) && there < offset_upon(obstacle, item, offset);
}

std::uint64_t Search::offset_upon(std::uint32_t upper, std::uint32_t lower,
                                  std::uint64_t lower_offset) const {
  const std::uint64_t top = lower_offset + part_.items[lower].size;
  return has_windows_ ? top - std::min(top, sinking(part_.items[upper], part_.items[lower])) : top;
}

void Search::change(std::uint64_t& value, std::uint64_t to) {
  trail_.emplace_back(&value, value);
  value = to;
}

void Search::undo_to(std::size_t changes) {
  for (; trail_.size() > changes; trail_.pop_back()) {
    *trail_.back().first = trail_.back().second;
  }
}

}  // namespace tactus::optimizer
