// Arenas and caches of objects under random requests, beside a plain account of what they hold.

#include <gtest/gtest.h>

#include <random>

#include "optimizer/pool/arena.hpp"
#include "optimizer/pool/object_cache.hpp"

namespace tactus::optimizer {
namespace {

/// Drives a layout as a supply does, and checks each answer.
template <typename Layout>
class Checked {
 public:
  explicit Checked(auto... arguments) : layout_(arguments...) {}

  void add_plan(const PlannedPool& plan) {
    for (const NewBlock& block : layout_.blocks_of(plan)) {
      block_ends_[block.start] = block.start + extent(block.wanted_bytes);
    }
    layout_.add_plan(plan);
  }

  Placement take(const Request& request) {
    std::optional<Placement> placed = layout_.place(request);
    if (!placed) {
      grow(request);
      placed = layout_.place(request);
    }
    const Address start = placed.value().address;
    const Address end = start + extent(request.size_bytes);
    const auto next = live_ends_.lower_bound(start);
    EXPECT_TRUE(next == live_ends_.end() || next->first >= end);
    EXPECT_TRUE(next == live_ends_.begin() || std::prev(next)->second <= start);
    for (Address reached = start; reached < end;) {
      const Address block_end = std::prev(block_ends_.upper_bound(reached))->second;
      EXPECT_GT(block_end, reached) << "it lies outside the blocks";
      reached = block_end > reached ? block_end : end;
    }
    live_ends_[start] = end;
    return placed.value();
  }

  void vacate(const Placement& placement) {
    live_ends_.erase(placement.address);
    layout_.vacate(placement);
  }

  int growths = 0;
  std::uint64_t most_held_bytes = 0;

 private:
  static std::uint64_t extent(std::uint64_t bytes) {
    return std::is_same_v<Layout, Arena> ? bytes : 1;
  }

  void grow(const Request& request) {
    const NewBlock block = layout_.growth_for(request);
    std::vector<Address> gone = layout_.trim_blocks(block.wanted_bytes, request);
    if (block.replaced) {
      gone.push_back(*block.replaced);
    }
    for (const Address start : gone) {
      const Address end = block_ends_.extract(start).mapped();
      const auto after = live_ends_.lower_bound(end);
      EXPECT_TRUE(after == live_ends_.begin() || std::prev(after)->second <= start)
          << "a block has gone that is in use";
    }
    layout_.add_block(block, block.wanted_bytes, request);
    EXPECT_FALSE(block_ends_.contains(block.start)) << "two blocks have one address";
    block_ends_[block.start] = block.start + extent(block.wanted_bytes);
    most_held_bytes = std::max(most_held_bytes, layout_.held_bytes());
    ++growths;
  }

  Layout layout_;
  std::map<Address, Address> block_ends_;
  std::map<Address, Address> live_ends_;
};

constexpr std::array<ObjectShape, 2> shapes{{{.flags = 1}, {.flags = 2}}};

/// The same seed gives the same requests. All are freed at the end.
void run_at_random(auto& pool, unsigned seed, int steps) {
  std::mt19937 random(seed);
  std::map<unsigned, Placement> live;
  for (int step = 0; step < steps; ++step) {
    const unsigned place = random() % 12;
    if (live.contains(place)) {
      pool.vacate(live.extract(place).mapped());
    } else {
      live[place] = pool.take({.size_bytes = 1 + random() % (64 * mib >> random() % 18),
                               .shape = &shapes.at(random() % 2)});
    }
  }
  for (const auto& [place, placement] : live) {
    pool.vacate(placement);
  }
}

/// Its slots overlap as they please.
std::vector<Slot> random_slots(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Slot> slots;
  for (std::uint64_t index = 0; index < 30; ++index) {
    const std::uint64_t size = 1 + random() % (32 * mib >> random() % 16);
    slots.push_back({size, random() % (32 * mib) / 512 * 512, 1 + random() % size, index % 7});
  }
  return slots;
}

TEST(Placement, BuffersNeverMeetAndStayInTheirBlocks) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Mapping mapping{seed % 3 == 0 ? 0 : 2 * mib, seed % 3 == 2};
    Checked<Arena> arena(Spacing{512, seed % 6 == 0}, mapping);
    const std::vector<Slot> slots = random_slots(seed);
    if (seed >= 6) {
      arena.add_plan({65 * mib, UINT64_MAX, slots, {}, {}, seed % 2 == 0});
    }
    run_at_random(arena, seed, 2000);
    Checked<ObjectCache> cache;
    run_at_random(cache, seed, 2000);
  }
}

TEST(Placement, BuffersNeverMeetWhileAPlansPartsAreReplaced) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const Spacing spacing{512, seed % 2 == 0};
    std::mt19937 random(seed);
    std::vector<Slot> slots;
    std::vector<PlannedObject> objects;
    std::uint64_t end = 0;
    for (std::uint64_t index = 0; index < 10; ++index) {
      const std::uint64_t size = 1 + random() % (16 * mib);
      slots.push_back({size, end, size / 2, index % 4});
      objects.push_back({size, shapes.at(index % 2)});
      end += spacing.footprint(size);
    }
    Checked<Arena> arena(spacing);
    arena.add_plan({end, UINT64_MAX, slots});
    run_at_random(arena, seed, 2000);
    Checked<ObjectCache> cache;
    cache.add_plan({.objects = objects});
    run_at_random(cache, seed, 2000);
  }
}

void expect_to_come_to_rest(auto pool, unsigned seed) {
  constexpr int steps = 60;
  for (int round = 0; round < 12; ++round) {
    run_at_random(pool, seed, steps);
  }
  const int growths = pool.growths;
  for (int round = 0; round < 12; ++round) {
    run_at_random(pool, seed, steps);
  }
  EXPECT_EQ(pool.growths, growths) << seed;
}

TEST(Placement, ALoopThatRepeatsItsSizesSoonTakesNoMoreBlocks) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    expect_to_come_to_rest(Checked<Arena>(Spacing{512}), seed);
    expect_to_come_to_rest(Checked<Arena>(Spacing{512}, Mapping{2 * mib}), seed);
    expect_to_come_to_rest(Checked<ObjectCache>(), seed);
  }
}

// The stages of a network over a cloud of points, beside a workspace that is made in the first.
TEST(Placement, APipelineOfVaryingSizesStaysNearItsPeakWhereBlocksGrowInPlace) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    Checked<Arena> arena(Spacing{512}, Mapping{2 * mib});
    std::uint64_t most_live_bytes = 0;
    for (int frame = 0; frame < 300; ++frame) {
      const std::uint64_t points = 30000 + random() % 55000;
      Placement last = arena.take({512 * points});
      if (frame == 0) {
        arena.take({96 * mib});
      }
      for (const std::uint64_t bytes : {512 * points, 1536 * points, 132 * mib}) {
        const Placement next = arena.take({bytes});
        most_live_bytes = std::max(most_live_bytes, 96 * mib + last.size_bytes + bytes);
        arena.vacate(std::exchange(last, next));
      }
      arena.vacate(last);
    }
    EXPECT_LT(arena.most_held_bytes, most_live_bytes + most_live_bytes / 4) << seed;
  }
}

TEST(Placement, AnObjectServesOnlyItsOwnShapeAndBringsItsFences) {
  Checked<ObjectCache> cache;
  Placement first = cache.take({.size_bytes = 1000, .shape = shapes.data()});
  const auto queue = std::make_shared<Timeline>();
  first.after.add(Fence{queue, ++queue->submitted});
  cache.vacate(first);
  EXPECT_NE(cache.take({.size_bytes = 1000, .shape = &shapes[1]}).address, first.address);
  EXPECT_NE(cache.take({1000, Reuse::idle_only, nullptr, shapes.data()}).address, first.address);
  const Placement again = cache.take({.size_bytes = 900, .shape = shapes.data()});
  EXPECT_EQ(again.address, first.address);
  EXPECT_FALSE(again.after.passed());
}

}  // namespace
}  // namespace tactus::optimizer
