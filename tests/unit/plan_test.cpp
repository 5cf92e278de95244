#include <gtest/gtest.h>

#include <random>

#include "optimizer/pool/arena.hpp"
#include "tests/unit/trace_builder.hpp"

namespace tactus::optimizer {
namespace {

TEST(Planner, FoldsALoopIntoItsSlots) {
  TraceBuilder program;
  for (int frame = 0; frame < 100; ++frame) {
    const std::size_t first = program.make(1024);
    const std::size_t second = program.make(1024);
    program.release(first);
    program.release(second);
    program.release(program.make(2000));
  }
  EXPECT_EQ(program.plan().slots.size(), 3);
  EXPECT_EQ(program.plan().pool_bytes, 2048);
  EXPECT_EQ(program.plan().buffers, 300);
}

TEST(Planner, LeavesOutWhatThePoolWillNotServe) {
  TraceBuilder program;
  program.make(128);
  program.make(4096, trace::Storage::program);
  program.make(4096, trace::Storage::special);
  program.make_image_over(program.make(512));
  EXPECT_EQ(program.plan().pool_bytes, 128 + 512);
}

TEST(Planner, RespectsTheLargestBufferAndTheProbedGranularity) {
  TraceBuilder program;
  program.context().max_allocation_bytes = 4096;
  for (int count = 0; count < 3; ++count) {
    program.make(2900);
  }
  program.make(1);
  const PlannerOptions options{.granularity_bytes = [](const trace::Context&) { return 512; }};
  const PoolPlan pool = make_plan(std::vector{program.trace()}, options).pools.at(0);
  EXPECT_EQ(pool.block_bytes, 4096);
  EXPECT_EQ(pool.pool_bytes, 3 * 3072 + 512);
  EXPECT_EQ(pool.slots.at(0).offset_bytes % 512, 0);
}

TEST(Planner, PoolsThatShareACapacityStopOnceItIsSettled) {
  TraceBuilder program;
  program.make(1024);
  PlanInput input = program.trace();
  trace::Process& process = input.trace.processes[0];
  process.allocations.push_back(process.allocations[0]);
  process.allocations[1].made.kind = MemoryKind::device;
  for (const std::uint64_t capacity : {2047, 2048}) {
    const Plan plan =
        make_plan(std::vector{input}, {.search = {.capacity = capacity, .effort = no_limit}});
    EXPECT_EQ(plan.pools.size(), 2);
    EXPECT_EQ(plan.largest_total(&PoolPlan::pool_bytes), 2048);
    EXPECT_EQ(plan.largest_total(&PoolPlan::lower_bound_bytes), 2048);
  }
}

TEST(Planner, StaggersLargeBuffersOnACpu) {
  TraceBuilder program(true);
  for (int count = 0; count < 8; ++count) {
    program.make(2 * mib);
  }
  std::set<std::uint64_t> page_offsets;
  for (const Slot& slot : program.plan().slots) {
    page_offsets.insert(slot.offset_bytes % 4096);
  }
  EXPECT_EQ(page_offsets.size(), 8);
}

TEST(Planner, OneLayoutServesSeveralTraces) {
  TraceBuilder one;
  one.make(1024);
  one.make(1024);
  TraceBuilder other;
  other.make(1024);
  other.make(512);
  const PoolPlan pool = make_plan(std::vector{one.trace(), other.trace()}).pools.at(0);
  EXPECT_EQ(pool.slots.size(), 3);
  EXPECT_EQ(pool.pool_bytes, 2048);
}

TEST(Planner, ThePoolServesEveryRequestOfThePlannedRunFromASlot) {
  std::mt19937 random(1);
  std::vector<std::pair<std::size_t, std::uint64_t>> script(2000);
  for (auto& [place, size] : script) {
    place = random() % 12;
    size = 1000 << (random() % 8);
  }
  TraceBuilder program(true);
  std::map<std::size_t, std::size_t> traced;
  for (const auto& [place, size] : script) {
    if (traced.contains(place)) {
      program.release(traced.extract(place).mapped());
    } else {
      traced[place] = program.make(size);
    }
  }
  const PoolPlan plan = program.plan();
  Arena arena({128, true});
  arena.add_plan({plan.pool_bytes, plan.pool_bytes, plan.slots});
  std::map<std::size_t, Placement> placed;
  for (const auto& [place, size] : script) {
    if (placed.contains(place)) {
      arena.vacate(placed.extract(place).mapped());
    } else {
      placed[place] = arena.place({size}).value_or(Placement{});
      ASSERT_TRUE(placed[place].slot.has_value());
    }
  }
}

}  // namespace
}  // namespace tactus::optimizer
