#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tactus::optimizer {

/// The times from `start` up to, but not including, `end`.
struct Interval {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// Something that needs the same place in memory at each of several times, which do not overlap.
struct Item {
  std::uint64_t size = 0;
  std::vector<Interval> live;
};

struct Packing {
  /// One for each item. Each is a sum of sizes, so it shares any factor that they all have.
  std::vector<std::uint64_t> offsets;
  std::uint64_t height = 0;
};

/// Places the items so that none overlap while live. The same items give the same packing.
Packing pack(std::span<const Item> items);

/// The most that is live at once: no packing is lower.
std::uint64_t lower_bound(std::span<const Item> items);

/// Says what is wrong with a packing, or nothing. It shares no code with `pack`.
std::string find_fault(std::span<const Item> items, const Packing& packing);

}  // namespace tactus::optimizer
