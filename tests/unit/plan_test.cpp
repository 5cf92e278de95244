#include <gtest/gtest.h>

#include <random>

#include "optimizer/plan/planner.hpp"
#include "optimizer/plan/replay.hpp"
#include "optimizer/pool/arena.hpp"

namespace tactus::optimizer {
namespace {

/// A one-context trace, built in the order of the calls.
class TraceBuilder {
 public:
  explicit TraceBuilder(bool is_cpu = false) {
    process_.program = "/bin/program";
    process_.contexts.push_back({.devices = 1, .is_cpu = is_cpu, .alignment_bytes = 128});
  }

  std::size_t make(std::uint64_t bytes, trace::Storage storage = trace::Storage::device) {
    process_.allocations.push_back(
        {.made = {.time = ++time_, .size_bytes = bytes, .context = 1, .storage = storage}});
    return process_.allocations.size() - 1;
  }

  void make_image_over(std::size_t buffer) {
    trace::AllocationRecord& image = process_.allocations[make(1, trace::Storage::parent)].made;
    image.kind = MemoryKind::image;
    image.parent = buffer + 1;
  }

  void release(std::size_t buffer) {
    process_.allocations[buffer].released = ++time_;
  }

  trace::Context& context() {
    return process_.contexts[1];
  }

  PlanInput trace() const {
    return {.trace = {.processes = {process_}}};
  }

  PoolPlan plan(double headroom = 0) const {
    return make_plan(std::vector{trace()}, {.search = {.effort = 1}, .headroom = headroom})
        .pools.at(0);
  }

 private:
  trace::Process process_;
  std::uint64_t time_ = 0;
};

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

/// An interpreter's pipeline: every request has the same call stack, and each frame its own scale.
TraceBuilder varying_pipeline(unsigned shape_seed, unsigned size_seed, int frames) {
  std::mt19937 shapes(shape_seed);
  std::vector<std::pair<std::uint64_t, bool>> stages(3 + shapes() % 10);
  for (auto& [factor, is_kept] : stages) {
    factor = 1 + shapes() % 200;
    is_kept = shapes() % 4 == 0;
  }
  std::mt19937 sizes(size_seed);
  TraceBuilder program;
  program.make(500'000);
  for (int frame = 0; frame < frames; ++frame) {
    const std::uint64_t points = 5000 + sizes() % 10000;
    std::vector<std::size_t> kept{program.make(points)};
    for (const auto& [factor, is_kept] : stages) {
      kept.push_back(program.make(factor * points));
      if (!is_kept) {
        program.release(kept[kept.size() - 2]);
        kept.erase(kept.end() - 2);
      }
    }
    std::ranges::for_each(kept, [&](std::size_t buffer) { program.release(buffer); });
  }
  return program;
}

Replay replay_on(const TraceBuilder& program, const PoolPlan& plan) {
  const PlanInput input = program.trace();
  return replay({find_demands(input, 0, {}), {128}}, plan, 1);
}

TEST(Planner, RandomPipelinesOfVaryingSizesHoldForOtherSizes) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    const TraceBuilder traced = varying_pipeline(seed, 1, 100);
    const PoolPlan tight = traced.plan();
    EXPECT_EQ(replay_on(traced, tight).misses, 0);
    EXPECT_LE(tight.pool_bytes, tight.unplanned_bytes);
    const PoolPlan plan = traced.plan(0.1);
    EXPECT_LT(plan.pool_bytes, tight.pool_bytes * 6 / 5);
    EXPECT_EQ(replay_on(varying_pipeline(seed, 2, 1000), plan).misses, 0);
  }
}

TEST(Planner, TheSelfTestShowsSizesThatKeepGrowing) {
  TraceBuilder program;
  for (std::uint64_t frame = 1; frame <= 100; ++frame) {
    program.release(program.make(frame * 12800));
  }
  const SelfTest test = program.plan(0.1).self_test.value_or(SelfTest{});
  EXPECT_EQ(test.requests, 25);
  EXPECT_EQ(test.hits, 7) << "75 and a tenth is 82";
}

TEST(Planner, HeadroomServesALargerInputOfConstantSize) {
  const auto frames_of = [](std::uint64_t pixels) {
    TraceBuilder program;
    for (int frame = 0; frame < 10; ++frame) {
      const std::size_t colour = program.make(3 * pixels);
      const std::size_t grey = program.make(pixels);
      program.release(colour);
      program.release(program.make(4 * pixels));
      program.release(grey);
    }
    return program;
  };
  const PoolPlan plan = frames_of(100'000).plan(0.1);
  EXPECT_EQ(replay_on(frames_of(109'000), plan).misses, 0);
  EXPECT_GT(replay_on(frames_of(120'000), plan).misses, 0);
}

}  // namespace
}  // namespace tactus::optimizer
