#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "optimizer/plan/parts.hpp"

namespace tactus::optimizer {
namespace {

std::vector<Item> random_items(std::mt19937& random, std::size_t count, unsigned span,
                               unsigned largest) {
  std::vector<Item> items(count);
  for (Item& item : items) {
    item.size = 1 + random() % largest;
    const std::uint64_t start = random() % span;
    const std::uint64_t end = start + 1 + random() % (span / 3);
    item.live = {{start, end}};
    if (random() % 2 == 0) {
      const std::uint64_t again = end + random() % span;
      item.live.push_back({again, again + 1 + random() % 3});
    }
  }
  return items;
}

bool meet(const Item& one, const Item& other) {
  return std::ranges::any_of(one.live, [&](LiveRange mine) {
    return std::ranges::any_of(other.live, [&](LiveRange theirs) {
      return mine.start < theirs.end && theirs.start < mine.end;
    });
  });
}

/// Drops the items in every order.
std::uint64_t lowest_by_brute_force(const std::vector<Item>& items, std::uint64_t block_bytes) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::uint64_t> tops(items.size());
  std::uint64_t lowest = no_limit;
  do {
    for (std::size_t place = 0; place < order.size(); ++place) {
      const Item& item = items[order[place]];
      std::uint64_t offset = 0;
      for (std::size_t below = 0; below < place; ++below) {
        offset = tops[below] > offset && meet(item, items[order[below]]) ? tops[below] : offset;
      }
      while (offset / block_bytes != (offset + item.size - 1) / block_bytes) {
        ++offset;
      }
      tops[place] = offset + item.size;
    }
    lowest = std::min(lowest, std::ranges::max(tops));
  } while (std::ranges::next_permutation(order).found);
  return lowest;
}

TEST(Packing, TheValidatorFindsOverlapsAndAllowsTouching) {
  const std::vector<Item> items{{10, {{0, 5}}}, {10, {{5, 9}}}, {4, {{3, 6}}}};
  EXPECT_EQ(find_fault(items, {{0, 0, 10}, 14}), "");
  EXPECT_NE(find_fault(items, {{0, 0, 9}, 14}), "");
  EXPECT_NE(find_fault(items, {{0, 0, 10}, 13}), "");
  EXPECT_EQ(lower_bound(items), 14);
}

TEST(Packing, TheValidatorChecksAlignmentsFixedOffsetsAndWindows) {
  const std::vector<Item> items{{10, {{0, 4}, {4, 6, 2, 5}}, 4}, {2, {{4, 6}}, 1, 4}};
  EXPECT_EQ(find_fault(items, {{4, 4}, 14}), "");
  EXPECT_EQ(find_fault(items, {{0, 4}, 10}), "items 0 and 1 overlap at time 4");
  EXPECT_EQ(find_fault(items, {{6, 4}, 16}), "item 0 is not aligned");
  EXPECT_EQ(find_fault(items, {{4, 0}, 14}), "item 1 has left its fixed offset");
}

TEST(Packing, RandomProblemsArePackedValidlyAndTightly) {
  std::mt19937 random(1);
  for (int problem = 0; problem < 50; ++problem) {
    std::vector<Item> items(60);
    for (Item& item : items) {
      item.size = 1 + random() % 1000;
      const std::uint64_t start = random() % 100;
      const std::uint64_t end = start + 1 + random() % 30;
      item.live = {{start, end}, {end + 20, end + 25}};
    }
    const Packing packing = pack(items, {.effort = 1});
    EXPECT_EQ(find_fault(items, packing), "");
    EXPECT_LE(packing.height, lower_bound(items) * 3 / 2);
  }
}

TEST(Packing, SmallProblemsAreSolvedAndProvedAsByBruteForce) {
  std::mt19937 random(1);
  int above_the_load = 0;
  for (int problem = 0; problem < 600; ++problem) {
    const std::vector<Item> items = random_items(random, 7, 12, 9);
    const std::uint64_t block_bytes = problem % 3 == 0 ? 11 : no_limit;
    const Packing packing = pack(items, {.block_bytes = block_bytes});
    ASSERT_EQ(find_fault(items, packing, block_bytes), "");
    const std::uint64_t lowest = lowest_by_brute_force(items, block_bytes);
    ASSERT_LE(packing.height, lowest) << problem;
    // Blocks that are put end to end make a layout without blocks.
    const std::uint64_t least = lowest_by_brute_force(items, no_limit);
    ASSERT_GE(packing.height, least) << problem;
    ASSERT_EQ(packing.lower_bound,
              lowest <= block_bytes ? least : std::max(lower_bound(items), block_bytes));
    above_the_load += packing.height > lower_bound(items) ? 1 : 0;
  }
  EXPECT_GT(above_the_load, 20);
}

TEST(Packing, TheSameSeedAndEffortGiveTheSamePackingAndNoTimeStillGivesOne) {
  std::mt19937 random(1);
  const std::vector<Item> items = random_items(random, 150, 90, 1000);
  const Packing packing = pack(items, {.effort = 20, .seed = 5});
  EXPECT_EQ(pack(items, {.effort = 20, .seed = 5}).offsets, packing.offsets);
  const Packing hurried =
      pack(items, {.effort = no_limit, .deadline = std::chrono::steady_clock::now()});
  EXPECT_EQ(find_fault(items, hurried), "");
  EXPECT_TRUE(hurried.ran_out_of_time && !packing.ran_out_of_time);
  EXPECT_LT(packing.height, hurried.height);
}

TEST(Packing, TheUnusedEndOfABlockIsNotCounted) {
  // Two phases, in which the buffers come in opposite orders.
  const std::vector<Item> items{{140, {{0, 5}}}, {150, {{1, 5}}}, {200, {{2, 5}}},
                                {200, {{5, 9}}}, {150, {{6, 9}}}, {140, {{7, 9}}}};
  const Packing packing = pack(items, {.block_bytes = 256});
  EXPECT_EQ(find_fault(items, packing, 256), "");
  EXPECT_EQ(packing.height, 490);
  EXPECT_EQ(packing.lower_bound, 490);
}

TEST(Packing, ACapacityKeepsAPartThatIsTooLargeToSearchImproving) {
  std::mt19937 random(1);
  std::vector<Item> items;
  items.reserve(5000);
  for (std::uint64_t start = 0; start < 5000; ++start) {
    items.push_back({1 + random() % 1000, {{start, start + 2 + random() % 100}}});
  }
  const std::uint64_t capacity = pack(items).height * 99 / 100;
  const Packing packing = pack(items, {.capacity = capacity});
  EXPECT_EQ(find_fault(items, packing), "");
  EXPECT_LE(packing.height, capacity);
}

TEST(Packing, ALoopFoldsToTheSectionsOfOneIteration) {
  std::vector<Item> items{{1}, {2}, {3}};
  for (std::uint64_t start = 0; start < 10000; start += 10) {
    items[0].live.push_back({start, start + 3});
    items[1].live.push_back({start + 2, start + 6});
    items[2].live.push_back({start + 5, start + 9});
  }
  EXPECT_EQ(fold_into_parts(items).at(0).sections, 2);
}

}  // namespace
}  // namespace tactus::optimizer
