#include "optimizer/plan/parts.hpp"

#include <algorithm>
#include <random>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace tactus::optimizer {
namespace {

/// A time, whether the item arrives, the item, and which of its ranges. At equal times, leaving
/// sorts first.
using Event = std::tuple<std::uint64_t, bool, std::size_t, const LiveRange*>;

std::vector<Event> events_of(std::span<const Item> items) {
  std::vector<Event> events;
  for (std::size_t index = 0; index < items.size(); ++index) {
    for (const LiveRange& range : items[index].live) {
      if (items[index].size > range.free_bytes() && range.start < range.end) {
        events.emplace_back(range.start, true, index, &range);
        events.emplace_back(range.end, false, index, &range);
      }
    }
  }
  std::ranges::sort(events);
  return events;
}

// A set is known by the exclusive-or of its members' random keys, and each window is a member of
// its own. If two sets ever shared one, the validator, which sees the times as they were given,
// would refuse the packing.
std::vector<Item> in_sections(std::span<const Item> items) {
  std::mt19937_64 random;
  std::vector<std::uint64_t> keys(items.size());
  std::ranges::generate(keys, std::ref(random));
  std::unordered_map<const LiveRange*, std::uint64_t> window_keys;
  std::vector<Item> folded;
  folded.reserve(items.size());
  for (const Item& item : items) {
    folded.push_back({item.size, {}, item.alignment, item.fixed_offset});
  }
  std::vector<std::uint64_t> arrived_in(items.size());
  std::unordered_set<std::uint64_t> sets;
  std::uint64_t live_key = 0;
  bool is_rising = false;
  for (const auto& [time, arrives, index, range] : events_of(items)) {
    if (is_rising && !arrives) {
      sets.insert(live_key);
    }
    is_rising = arrives;
    const bool is_whole = range->free_bytes() == 0;
    live_key ^= is_whole ? keys[index] : window_keys.try_emplace(range, random()).first->second;
    std::vector<LiveRange>& live = folded[index].live;
    if (arrives) {
      arrived_in[index] = sets.size();
    } else if (is_whole && !live.empty() && live.back().free_bytes() == 0 &&
               live.back().end == arrived_in[index]) {
      live.back().end = sets.size();
    } else if (arrived_in[index] < sets.size()) {
      live.push_back({arrived_in[index], sets.size(), range->free_below, range->free_above});
    }
  }
  return folded;
}

}  // namespace

Layout::Layout(const Part& part, std::vector<std::uint64_t> places) : offsets(std::move(places)) {
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    top = std::max(top, offsets[index] + part.items[index].size);
  }
}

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
    for (LiveRange& range : folded[index].live) {
      range.start -= first_section;
      range.end -= first_section;
      part.sections = std::max(part.sections, range.end);
    }
    part.items.push_back(std::move(folded[index]));
    part.origins.push_back(index);
  }
  return parts;
}

std::uint64_t lower_bound(std::span<const Item> items) {
  std::uint64_t live = 0;
  std::uint64_t most = 0;
  for (const auto& [time, arrives, index, range] : events_of(items)) {
    const std::uint64_t bytes = items[index].size - range->free_bytes();
    live = arrives ? live + bytes : live - bytes;
    most = std::max(most, live);
  }
  return most;
}

}  // namespace tactus::optimizer
