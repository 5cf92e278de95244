#include <gtest/gtest.h>

#include "optimizer/pool/arena.hpp"

namespace tactus::optimizer {
namespace {

FenceSet fence_on(const std::shared_ptr<Timeline>& queue) {
  FenceSet set;
  set.add(Fence{queue, ++queue->submitted});
  return set;
}

Placement place_or_grow(Arena& arena, std::uint64_t size, Reuse reuse = Reuse::in_queue_order) {
  const std::optional<Placement> placed = arena.place(size, reuse);
  return placed ? *placed : arena.grow(arena.next_block(), size);
}

TEST(HazardMap, KeepsWhatSticksOutOfATakenRange) {
  const auto queue = std::make_shared<Timeline>();
  HazardMap hazards;
  hazards.add(0, 100, fence_on(queue));
  EXPECT_FALSE(hazards.take(40, 60).passed());
  EXPECT_EQ(hazards.first_idle(0, 200, 20), 40);
  EXPECT_EQ(hazards.first_idle(0, 200, 21), 100);
  EXPECT_EQ(hazards.first_idle(0, 110, 21), std::nullopt);
  queue->completed = 1;
  EXPECT_EQ(hazards.first_idle(0, 110, 21), 0);
}

TEST(Arena, ANewOwnerInheritsTheFencesOfEveryRangeThatItCovers) {
  Arena arena({128, false});
  std::array parts{place_or_grow(arena, 128), place_or_grow(arena, 128)};
  for (Placement& part : parts) {
    part.after = fence_on(std::make_shared<Timeline>());
    arena.vacate(part);
  }
  const Placement whole = place_or_grow(arena, 256);
  EXPECT_EQ(whole.address, parts[0].address);
  EXPECT_EQ(whole.after.fences().size(), 2);
}

TEST(Arena, IdleOnlyStepsOverMemoryInFlight) {
  Arena arena({128, false});
  Placement busy = place_or_grow(arena, 128);
  busy.after = fence_on(std::make_shared<Timeline>());
  arena.vacate(busy);
  const Placement idle = place_or_grow(arena, 128, Reuse::idle_only);
  EXPECT_EQ(idle.address, busy.address + 128);
  EXPECT_TRUE(idle.after.passed());
}

TEST(Arena, DoesNotTrustThePlan) {
  Arena arena({512, false});
  const std::array slots{Slot{1024, 0}, Slot{2048, 512}, Slot{512, 2176}};
  arena.add_planned_block(arena.next_block(), 4096, slots);
  EXPECT_TRUE(place_or_grow(arena, 1024).slot);
  EXPECT_FALSE(place_or_grow(arena, 2048).slot) << "it overlaps a live buffer";
  EXPECT_FALSE(place_or_grow(arena, 512).slot) << "it is not aligned";
  EXPECT_NE(block_of(place_or_grow(arena, 1024).address), 0) << "the only slot is taken";
}

TEST(Arena, ShedsOutgrownBlocksButNotBusyOnes) {
  const auto queue = std::make_shared<Timeline>();
  Arena arena({128, false});
  Placement small = place_or_grow(arena, 10 * mib);
  small.after = fence_on(queue);
  arena.vacate(small);
  EXPECT_TRUE(arena.shed_blocks(11 * mib).empty());
  queue->completed = 1;
  EXPECT_EQ(arena.shed_blocks(11 * mib), std::vector{block_of(small.address)});
  EXPECT_FALSE(arena.place(10 * mib, Reuse::in_queue_order));
}

}  // namespace
}  // namespace tactus::optimizer
