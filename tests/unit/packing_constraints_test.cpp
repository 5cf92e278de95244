// Fixed offsets, alignments, gaps and windows, against a reference that tries every offset.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {
namespace {

enum class Windows { none, from_the_start, anywhere };

constexpr unsigned moments = 6;

/// At each moment of its life an item needs all of its bytes, none, or a window.
Item constrained_item(std::mt19937& random, Windows windows, std::uint64_t alignment) {
  Item item{.size = 1 + random() % 6, .alignment = alignment};
  const std::uint64_t start = random() % (moments - 1);
  const std::uint64_t end = start + 1 + random() % (moments - start);
  for (std::uint64_t time = start; time < end; ++time) {
    LiveRange range{time, time + 1};
    if (windows != Windows::none && random() % 2 == 0) {
      range.free_below = windows == Windows::anywhere ? random() % item.size : 0;
      range.free_above = random() % (item.size - range.free_below);
    }
    if (random() % 5 != 0) {
      item.live.push_back(range);
    }
  }
  if (random() % 5 == 0) {
    item.fixed_offset = random() % 10 / alignment * alignment;
  }
  return item;
}

/// MiniMalloc's rule: one of the two is the lower one whenever both are live.
bool are_apart(const Item& one, std::uint64_t here, const Item& other, std::uint64_t there) {
  bool is_below = true;
  bool is_above = true;
  for (const LiveRange& mine : one.live) {
    for (const LiveRange& theirs : other.live) {
      if (mine.start == theirs.start) {
        is_below = is_below && here + one.size - mine.free_above <= there + theirs.free_below;
        is_above = is_above && there + other.size - theirs.free_above <= here + mine.free_below;
      }
    }
  }
  return is_below || is_above;
}

/// Whether the item after those that have offsets may lie at this one.
bool may_lie_at(const std::vector<Item>& items, std::span<const std::uint64_t> offsets,
                std::uint64_t offset) {
  const Item& item = items[offsets.size()];
  for (std::size_t other = 0; other < offsets.size(); ++other) {
    if (!are_apart(item, offset, items[other], offsets[other])) {
      return false;
    }
  }
  return offset % item.alignment == 0 && offset == item.fixed_offset.value_or(offset);
}

bool can_fit(const std::vector<Item>& items, std::uint64_t height,
             const std::vector<std::uint64_t>& offsets = {}) {
  if (offsets.size() == items.size()) {
    return true;
  }
  std::vector<std::uint64_t> longer = offsets;
  for (longer.push_back(0); longer.back() + items[offsets.size()].size <= height; ++longer.back()) {
    if (may_lie_at(items, offsets, longer.back()) && can_fit(items, height, longer)) {
      return true;
    }
  }
  return false;
}

std::vector<Item> constrained_problem(std::mt19937& random, Windows windows) {
  const bool shares_alignment = random() % 3 == 0;
  std::vector<Item> items;
  while (items.size() < 5) {
    const Item item = constrained_item(random, windows, shares_alignment ? 4 : 1 + random() % 3);
    const auto is_in_the_way = [&](const Item& other) {
      return item.fixed_offset && other.fixed_offset &&
             !are_apart(item, *item.fixed_offset, other, *other.fixed_offset);
    };
    if (std::ranges::none_of(items, is_in_the_way)) {
      items.push_back(item);
    }
  }
  return items;
}

constexpr int constrained_problems = 1000;

/// Checks every packing and bound. Gives how many packings were not the lowest.
int count_above_the_lowest(Windows windows) {
  std::mt19937 random(1);
  int above = 0;
  for (int problem = 0; problem < constrained_problems; ++problem) {
    SCOPED_TRACE(problem);
    const std::vector<Item> items = constrained_problem(random, windows);
    const Packing packing = pack(items);
    EXPECT_EQ(find_fault(items, packing), "");
    for (std::size_t item = 0; item < items.size(); ++item) {
      EXPECT_TRUE(may_lie_at(items, std::span(packing.offsets).first(item), packing.offsets[item]));
    }
    EXPECT_FALSE(can_fit(items, packing.lower_bound - 1));
    EXPECT_TRUE(windows == Windows::anywhere || packing.lower_bound == packing.height);
    above += packing.height > packing.lower_bound && can_fit(items, packing.height - 1) ? 1 : 0;
  }
  return above;
}

TEST(ConstrainedPacking, FixedOffsetsAlignmentsAndGapsAreSolvedExactly) {
  EXPECT_EQ(count_above_the_lowest(Windows::none), 0);
}

TEST(ConstrainedPacking, WindowsFromABuffersStartAreSolvedExactly) {
  EXPECT_EQ(count_above_the_lowest(Windows::from_the_start), 0);
}

TEST(ConstrainedPacking, AnyWindowsAreValidAndNearlyAlwaysSolved) {
  EXPECT_LE(count_above_the_lowest(Windows::anywhere), constrained_problems / 100);
}

}  // namespace
}  // namespace tactus::optimizer
