#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {

std::string find_fault(std::span<const Item> items, const Packing& packing,
                       std::uint64_t block_bytes) {
  if (packing.offsets.size() != items.size()) {
    return "it does not place every item";
  }
  // At equal times, leaving sorts before arriving.
  std::vector<std::tuple<std::uint64_t, bool, std::size_t>> events;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (packing.offsets[index] + items[index].size > packing.height) {
      return fmt::format("item {} ends above the height", index);
    }
    if (items[index].size > block_bytes - packing.offsets[index] % block_bytes) {
      return fmt::format("item {} crosses from one block into the next", index);
    }
    if (items[index].size == 0) {
      continue;
    }
    for (const Interval& interval : items[index].live) {
      if (interval.start < interval.end) {
        events.emplace_back(interval.start, true, index);
        events.emplace_back(interval.end, false, index);
      }
    }
  }
  std::ranges::sort(events);

  std::map<std::uint64_t, std::size_t> live_by_offset;
  for (const auto& [time, arrives, index] : events) {
    const std::uint64_t offset = packing.offsets[index];
    if (!arrives) {
      live_by_offset.erase(offset);
      continue;
    }
    const auto above = live_by_offset.lower_bound(offset + items[index].size);
    if (above != live_by_offset.begin()) {
      const auto [other_offset, other] = *std::prev(above);
      if (other_offset + items[other].size > offset) {
        return fmt::format("items {} and {} overlap at time {}", other, index, time);
      }
    }
    live_by_offset[offset] = index;
  }
  return {};
}

}  // namespace tactus::optimizer
