#include "optimizer/plan/search.hpp"

#include <algorithm>
#include <numeric>

#include "optimizer/plan/greedy.hpp"

namespace tactus::optimizer {
namespace {

bool meet(const Item& one, const Item& other) {
  auto mine = one.live.begin();
  auto theirs = other.live.begin();
  while (mine != one.live.end() && theirs != other.live.end()) {
    if (mine->start < theirs->end && theirs->start < mine->end) {
      return true;
    }
    ++(mine->end <= theirs->start ? mine : theirs);
  }
  return false;
}

bool is_live_in(const Item& item, std::uint64_t section) {
  const auto after = std::ranges::upper_bound(item.live, section, {}, &Interval::end);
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
      states_(part.items.size()),
      sections_(part.sections) {
  for (std::uint32_t one = 0; one < part.items.size(); ++one) {
    for (std::uint32_t other = 0; other < one; ++other) {
      if (meet(part.items[one], part.items[other])) {
        neighbours_[one].push_back(other);
        neighbours_[other].push_back(one);
      }
    }
    budget_.spend(one);
  }
}

Search::Outcome Search::attempt(std::uint64_t height, std::uint64_t most_dead_ends) {
  undo_to(0);
  height_ = height;
  dead_ends_left_ = most_dead_ends;
  const Priority priority = all_priorities[random_() % all_priorities.size()];
  const double noise = fraction(random_);
  for (std::size_t item = 0; item < states_.size(); ++item) {
    states_[item].priority =
        priority_of(part_.items[item], priority) * (1 + noise * fraction(random_));
  }
  for (Section& section : sections_) {
    section.weight = 1 + (section.weight - 1) / 2;
  }
  std::vector<std::uint32_t> all(states_.size());
  std::iota(all.begin(), all.end(), 0);
  return solve_apart(all);
}

Packing Search::packing() const {
  Packing packing;
  for (std::size_t item = 0; item < states_.size(); ++item) {
    packing.offsets.push_back(states_[item].rest);
    packing.height = std::max(packing.height, states_[item].rest + part_.items[item].size);
  }
  return packing;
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
        state.least = std::min(state.least, start + part_.items[other].size);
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
    by_least_.emplace_back(states_[item].least, item);
  }
  std::ranges::sort(by_least_, std::greater{});
  for (std::uint64_t index = reach.start; index < reach.end; ++index) {
    sections_[index] = {.weight = sections_[index].weight};
  }
  std::uint64_t steps = steps_to_sort * items.size();
  bool fits = true;
  for (auto entry = by_least_.begin(); fits && entry != by_least_.end(); ++entry) {
    const auto [least, item] = *entry;
    const std::uint64_t size = part_.items[item].size;
    for (const Interval& interval : part_.items[item].live) {
      steps += interval.end - interval.start;
      for (std::uint64_t index = interval.start; index < interval.end; ++index) {
        Section& section = sections_[index];
        section.load += size;
        section.floor = least;
        if (least + section.load > height_) {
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
    for (const Interval& interval : part_.items[item].live) {
      for (std::uint64_t index = interval.start; index < interval.end; ++index) {
        const bool is_on_floor = sections_[index].floor == state.rest;
        sections_[index].candidates += is_on_floor ? 1 : 0;
        is_on_a_floor = is_on_a_floor || is_on_floor;
        is_ready = is_ready && is_on_floor;
      }
    }
    for (const Interval& interval : part_.items[item].live) {
      for (std::uint64_t index = interval.start; is_on_a_floor && !is_ready && index < interval.end;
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
    const bool may_stay_empty = section.floor + section.load < height_;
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
  const std::uint64_t top = states_[item].rest + part_.items[item].size;
  for (const std::uint32_t other : neighbours_[item]) {
    if (State& state = states_[other]; state.is_placed == 0 && state.rest < top) {
      change(state.rest, within_a_block(top, part_.items[other].size, block_bytes_));
    }
  }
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
