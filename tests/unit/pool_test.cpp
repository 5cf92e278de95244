#include <gtest/gtest.h>

#include <random>

#include "optimizer/binding/mirror_pattern.hpp"
#include "optimizer/pool/arena.hpp"
#include "optimizer/pool/cuda/memory_table.hpp"
#include "optimizer/pool/cuda/waits.hpp"

namespace tactus::optimizer {
namespace {

FenceSet fence_on(const std::shared_ptr<Timeline>& queue) {
  FenceSet set;
  set.add(Fence{queue, ++queue->submitted});
  return set;
}

Placement place_or_grow(Arena& arena, std::uint64_t size, Reuse reuse = Reuse::in_queue_order) {
  const Request request{size, reuse};
  if (const std::optional<Placement> placed = arena.place(request)) {
    return *placed;
  }
  const NewBlock block = arena.growth_for(request);
  arena.add_block(block, block.wanted_bytes, request);
  return arena.place(request).value();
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
  arena.add_plan({4096, 4096, slots});
  EXPECT_TRUE(place_or_grow(arena, 1024).slot);
  EXPECT_FALSE(place_or_grow(arena, 2048).slot) << "it overlaps a live buffer";
  EXPECT_FALSE(place_or_grow(arena, 512).slot) << "it is not aligned";
  EXPECT_NE(block_of(place_or_grow(arena, 1024).address), 0) << "the only slot is taken";
}

TEST(Arena, TrimsOutgrownBlocksButNotBusyOnes) {
  const auto queue = std::make_shared<Timeline>();
  Arena arena({128, false});
  Placement small = place_or_grow(arena, 10 * mib);
  small.after = fence_on(queue);
  arena.vacate(small);
  EXPECT_TRUE(arena.trim_blocks(11 * mib, {11 * mib}).empty());
  queue->completed = 1;
  EXPECT_EQ(arena.trim_blocks(11 * mib, {11 * mib}), std::vector{small.address});
  EXPECT_FALSE(arena.place({10 * mib}));
}

TEST(Arena, APlanCutIntoSmallerBlocksLosesOnlyTheSlotsThatCrossThem) {
  Arena arena({512, false});
  const std::array slots{Slot{1024, 0}, Slot{2048, 1024}, Slot{512, 3072}};
  arena.add_plan({3584, 2048, slots});
  EXPECT_EQ(place_or_grow(arena, 1024).address, make_address(0, 0));
  EXPECT_FALSE(place_or_grow(arena, 2048).slot);
  EXPECT_EQ(place_or_grow(arena, 512).address, make_address(1, 1024));
}

TEST(Arena, EachPlannedBlockEndsWithItsHighestSlot) {
  const std::array slots{Slot{1024, 0}, Slot{500, 1024}, Slot{1024, 2048}, Slot{2048, 5120}};
  const std::vector<NewBlock> blocks = Arena({512, false}).blocks_of({4608, 2048, slots});
  ASSERT_EQ(blocks.size(), 2);
  EXPECT_EQ(blocks[0].least_bytes, 1536);
  EXPECT_EQ(blocks[1].least_bytes, 1024);
}

TEST(FreeWaits, AWaitCoversNothingThatAnotherThreadAddedMeanwhile) {
  const int context = 0;
  const StreamId stream{&context};
  FreeWaits waits;
  const FreeWaits::Point before = waits.now();
  waits.note_work(stream, true);
  waits.note_context_idle(&context, before);
  waits.note_stream_idle(stream, before);
  EXPECT_EQ(waits.need_of_free(&context, nullptr), FreeWaits::Need::wait);
  waits.note_stream_idle(stream, waits.now());
  EXPECT_EQ(waits.need_of_free(&context, nullptr), FreeWaits::Need::marker);
  EXPECT_EQ(waits.need_of_free(&context, &waits), FreeWaits::Need::wait);
  const FreeWaits::Point before_marker = waits.now();
  waits.note_marker(&context);
  waits.note_context_idle(&context, before_marker);
  EXPECT_FALSE(waits.fence().passed());
}

TEST(FreeWaits, OnlyAWaitForItsOwnContextPassesTheFence) {
  const int context = 0;
  const int other_context = 0;
  FreeWaits waits;
  waits.note_work({&context}, false);
  waits.note_marker(&context);
  EXPECT_EQ(waits.need_of_free(&context, nullptr), FreeWaits::Need::nothing);
  EXPECT_FALSE(waits.must_wait_before({&context}));
  waits.note_context_idle(&other_context, waits.now());
  EXPECT_TRUE(waits.must_wait_before({&other_context}));
  waits.note_context_idle(&context, waits.now());
  EXPECT_TRUE(waits.fence().passed());
}

/// Upload, Launch, Download (which waits) and Finish.
bool is_mirror(trace::KernelAccess access, std::string_view script) {
  using Kind = trace::OperationKind;
  MirrorPattern pattern({64, access});
  std::uint64_t waits = 0;
  for (const char letter : script) {
    const Kind kind =
        letter == 'U' ? Kind::upload : (letter == 'L' ? Kind::launch : Kind::download);
    if (letter != 'F' && pattern.follow({kind, 1, waits, 64, 4096}) != nullptr) {
      return false;
    }
    waits += letter == 'F' || letter == 'D' ? 1 : 0;
  }
  return pattern.may_end(waits) && pattern.saves_copies();
}

TEST(MirrorPattern, AcceptsOnlyTurnsThatTheHostCannotTellFromCopies) {
  using enum trace::KernelAccess;
  EXPECT_TRUE(is_mirror(any, "ULDULFLD"));
  EXPECT_TRUE(is_mirror(read_only, "ULLFULF"));
  EXPECT_TRUE(is_mirror(write_only, "LDLD"));
  EXPECT_FALSE(is_mirror(any, "ULFULF")) << "kernels may change the array";
  EXPECT_FALSE(is_mirror(any, "ULDLD")) << "the host may have changed the result";
  EXPECT_FALSE(is_mirror(any, "ULDD")) << "the second download restores the array";
  EXPECT_FALSE(is_mirror(read_only, "ULULF")) << "the array was filled while a kernel read it";
  EXPECT_FALSE(is_mirror(read_only, "ULFLFULF")) << "the array may have changed since the upload";
  EXPECT_FALSE(is_mirror(read_only, "ULFUL")) << "the array may be freed while a kernel reads it";
}

TEST(MemoryTable, KnowsWhatKernelsCanReachAsAPlainListDoes) {
  enum class State { absent, on_device, unexposed, exposed };
  constexpr std::uint64_t stride = 16;
  constexpr std::uint64_t bytes = 10;
  std::array<State, 6> states{};
  MemoryTable table;
  std::mt19937 random(1);
  for (int step = 0; step < 20000; ++step) {
    const std::uint64_t index = random() % states.size();
    const std::uint64_t start = (index + 1) * stride;
    const std::uint64_t offset = random() % stride;
    State& state = states[index];
    if (state == State::absent && offset < 6) {
      table.add_pooled(start, bytes, nullptr, MemoryKind::device, {});
      state = State::on_device;
    } else if (state == State::absent) {
      table.add_host_memory(start, bytes, nullptr, offset == 6);
      state = offset == 6 ? State::exposed : State::unexposed;
    } else if (random() % 2 == 0) {
      table.remove(start);
      state = State::absent;
    } else if (random() % 50 == 0) {
      table.expose_all();
      std::ranges::replace(states, State::unexposed, State::exposed);
    } else {
      table.expose(start + offset);
      state = state == State::unexposed && offset < bytes ? State::exposed : state;
    }
    ASSERT_EQ(table.has_exposed(), std::ranges::count(states, State::exposed) > 0) << step;
    ASSERT_EQ(table.has_unexposed(), std::ranges::count(states, State::unexposed) > 0) << step;
  }
}

}  // namespace
}  // namespace tactus::optimizer
