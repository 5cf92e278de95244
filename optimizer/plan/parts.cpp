#include "optimizer/plan/parts.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <unordered_set>

namespace tactus::optimizer {
namespace {

/// A time, whether the item arrives, and the item. At equal times, leaving sorts first.
using Event = std::tuple<std::uint64_t, bool, std::size_t>;

std::vector<Event> events_of(std::span<const Item> items) {
  std::vector<Event> events;
  for (std::size_t index = 0; index < items.size(); ++index) {
    for (const Interval& interval : items[index].live) {
      if (items[index].size > 0 && interval.start < interval.end) {
        events.emplace_back(interval.start, true, index);
        events.emplace_back(interval.end, false, index);
      }
    }
  }
  std::ranges::sort(events);
  return events;
}

// A set is known by the exclusive-or of its items' random keys. If two sets ever shared one, the
// validator, which sees the times as they were given, would refuse the packing.
std::vector<Item> in_sections(std::span<const Item> items) {
  std::mt19937_64 random;
  std::vector<std::uint64_t> keys(items.size());
  std::ranges::generate(keys, std::ref(random));
  std::vector<Item> folded(items.size());
  std::vector<std::uint64_t> arrived_in(items.size());
  std::unordered_set<std::uint64_t> sets;
  std::uint64_t live_key = 0;
  bool is_rising = false;
  for (const auto& [time, arrives, index] : events_of(items)) {
    if (is_rising && !arrives) {
      sets.insert(live_key);
    }
    is_rising = arrives;
    live_key ^= keys[index];
    folded[index].size = items[index].size;
    std::vector<Interval>& live = folded[index].live;
    if (arrives) {
      arrived_in[index] = sets.size();
    } else if (!live.empty() && live.back().end == arrived_in[index]) {
      live.back().end = sets.size();
    } else if (arrived_in[index] < sets.size()) {
      live.push_back({arrived_in[index], sets.size()});
    }
  }
  return folded;
}

}  // namespace

std::vector<Part> fold_into_parts(std::span<const Item> items) {
  std::vector<Item> folded = in_sections(items);
  std::vector<std::pair<std::uint64_t, std::size_t>> order;
  for (std::size_t index = 0; index < folded.size(); ++index) {
    if (!folded[index].live.empty()) {
      order.emplace_back(folded[index].live.front().start, index);
    }
  }
  std::ranges::sort(order);
  std::vector<Part> parts;
  std::uint64_t first_section = 0;
  for (const auto& [start, index] : order) {
    if (parts.empty() || start >= first_section + parts.back().sections) {
      parts.emplace_back();
      first_section = start;
    }
    Part& part = parts.back();
    for (Interval& interval : folded[index].live) {
      interval = {interval.start - first_section, interval.end - first_section};
      part.sections = std::max(part.sections, interval.end);
    }
    part.items.push_back(std::move(folded[index]));
    part.origins.push_back(index);
  }
  return parts;
}

std::uint64_t lower_bound(std::span<const Item> items) {
  std::uint64_t live = 0;
  std::uint64_t most = 0;
  for (const auto& [time, arrives, index] : events_of(items)) {
    live = arrives ? live + items[index].size : live - items[index].size;
    most = std::max(most, live);
  }
  return most;
}

}  // namespace tactus::optimizer
