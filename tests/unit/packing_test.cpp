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
  return std::ranges::any_of(one.live, [&](Interval mine) {
    return std::ranges::any_of(other.live, [&](Interval theirs) {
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
    ASSERT_EQ(packing.height, lowest_by_brute_force(items, block_bytes)) << problem;
    ASSERT_EQ(packing.lower_bound, packing.height);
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
