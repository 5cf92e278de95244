// Plans that have to serve other runs than the traced one.

#include <gtest/gtest.h>

#include <random>

#include "optimizer/plan/replay.hpp"
#include "tests/unit/trace_builder.hpp"

namespace tactus::optimizer {
namespace {

/// An interpreter's pipeline: every request has the same call stack, and each frame its own scale.
TraceBuilder varying_pipeline(unsigned shape_seed, unsigned size_seed, int frames) {
  std::mt19937 for_stages(shape_seed);
  std::vector<std::pair<std::uint64_t, bool>> stages(3 + for_stages() % 10);
  for (auto& [factor, is_kept] : stages) {
    factor = 1 + for_stages() % 200;
    is_kept = for_stages() % 4 == 0;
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

std::uint64_t peak_of(const TraceBuilder& program) {
  const PlanInput input = program.trace();
  return live_peak(find_demands(input, 0, {}).at(0));
}

/// Each frame holds four buffers. With `interleaves`, a thread may lose its turn within a frame.
TraceBuilder worker_threads(unsigned seed, int frames, std::size_t threads, bool interleaves) {
  std::mt19937 random(seed);
  TraceBuilder program;
  std::vector<std::vector<std::size_t>> held(threads);
  std::uint32_t thread = 0;
  while (frames > 0) {
    if (held[thread].empty() || (interleaves && random() % 6 == 0)) {
      thread = random() % threads;
    }
    std::vector<std::size_t>& own = held[thread];
    if (own.size() < 4) {
      own.push_back(program.make_at(own.size() + 1, 400'000 + random() % 400'000, thread));
      continue;
    }
    std::ranges::for_each(own, [&](std::size_t buffer) { program.release(buffer); });
    own.clear();
    --frames;
  }
  return program;
}

TEST(Planner, HeadroomServesOtherInterleavingsOfThreads) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const PoolPlan plan = worker_threads(seed, 60, 3, true).plan(0.1);
    EXPECT_EQ(replay_on(worker_threads(seed + 100, 1000, 3, true), plan).misses, 0) << seed;
  }
}

TEST(Planner, ThreadsThatTakeTurnsShareTheirRoom) {
  EXPECT_LT(worker_threads(1, 200, 8, false).plan(0.1).pool_bytes, 4 * 800'000 * 6 / 5);
  // So they do if each keeps a result until its next turn.
  TraceBuilder program;
  std::array<std::optional<std::size_t>, 16> results;
  for (std::uint32_t turn = 0; turn < 200; ++turn) {
    const std::uint32_t thread = turn % results.size();
    const std::size_t scratch = program.make_at(1, 32 * mib, thread);
    if (const auto old = std::exchange(results[thread], program.make_at(2, 4096, thread))) {
      program.release(*old);
    }
    program.release(scratch);
  }
  EXPECT_LT(program.plan(0.1).pool_bytes, 36 * mib);
}

TEST(Planner, ThePoolWithNoPlanIsThatOfTheTraceAlone) {
  const TraceBuilder program = worker_threads(1, 60, 3, true);
  EXPECT_EQ(program.plan(0.1).unplanned_bytes, replay_on(program, {}).peak_bytes);
}

/// A frame has up to twelve detections, each of its own size and with a temporary.
TraceBuilder detector(unsigned seed, int frames) {
  std::mt19937 random(seed);
  TraceBuilder program;
  for (int frame = 0; frame < frames; ++frame) {
    const std::size_t picture = program.make_at(1, 1'200'000);
    std::vector<std::size_t> detections(random() % 13);
    for (std::size_t& detection : detections) {
      detection = program.make_at(2, 20'000 + random() % 300'000);
    }
    for (const std::size_t detection : detections) {
      program.release(program.make_at(3, 10'000 + random() % 150'000));
      program.release(detection);
    }
    program.release(picture);
  }
  return program;
}

TEST(Planner, AVaryingNumberOfBuffersMissesOnlyAboveThePlannedPeak) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const PoolPlan plan = detector(seed, 60).plan(0.1);
    const TraceBuilder longer = detector(seed + 100, 600);
    // A fiftieth is for alignment and for holes.
    if (peak_of(longer) < plan.pool_bytes * 49 / 50) {
      EXPECT_EQ(replay_on(longer, plan).misses, 0) << seed;
    }
    EXPECT_LT(replay_on(longer, plan).misses, 20) << seed;
  }
}

/// One large buffer and then four that share its room, beside one that lasts.
TraceBuilder two_stages(unsigned seed, int frames) {
  std::mt19937 random(seed);
  TraceBuilder program;
  program.make_at(1, 256);
  for (int frame = 0; frame < frames; ++frame) {
    const std::uint64_t bytes = 800'000 + random() % 400'000;
    program.release(program.make_at(2, 4 * bytes));
    std::array<std::size_t, 4> parts{};
    std::ranges::generate(parts, [&] { return program.make_at(3, bytes); });
    std::ranges::for_each(parts, [&](std::size_t part) { program.release(part); });
  }
  return program;
}

TEST(Planner, ATightPlanThatIsOutgrownTakesNoMoreThanNoPlan) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const TraceBuilder longer = two_stages(seed + 100, 600);
    const Replay planned = replay_on(longer, two_stages(seed, 10).plan());
    EXPECT_GT(planned.misses, 0) << seed;
    EXPECT_LE(planned.peak_bytes, replay_on(longer, {}).peak_bytes) << seed;
  }
}

TEST(Planner, AStrayRequestCostsATightPlanOneMiss) {
  const PoolPlan plan = two_stages(1, 20).plan();
  for (const std::uint64_t stray_bytes : {5 * mib, 40 * mib}) {
    TraceBuilder program = two_stages(1, 20);
    program.release(program.make(stray_bytes));
    program.release(program.make_at(2, plan.slots.back().size_bytes));
    EXPECT_EQ(replay_on(program, plan).misses, 1) << stray_bytes;
  }
}

TEST(Planner, ResultsThatAreKeptDoNotTakeTheObjectsOfTemporaries) {
  TraceBuilder buffers;
  for (int frame = 0; frame < 100; ++frame) {
    buffers.release(buffers.make_at(1, 4 * mib));
    buffers.make_at(2, mib);
  }
  const TraceBuilder program = buffers.as_svm();
  EXPECT_LT(replay_on(program, {}).peak_bytes, peak_of(program) * 13 / 10);
  EXPECT_LT(program.plan().pool_bytes, peak_of(program) * 13 / 10);
}

TEST(Planner, WholeObjectsServeTheirOwnTraceThoughNoSizeRecurs) {
  TraceBuilder buffers;
  for (std::uint64_t count = 64; count > 0; count /= 4) {
    std::vector<std::size_t> level(count);
    std::ranges::generate(level, [&] { return buffers.make(64 * mib / count); });
    std::ranges::for_each(level, [&](std::size_t buffer) { buffers.release(buffer); });
  }
  EXPECT_EQ(replay_on(buffers.as_svm(), buffers.as_svm().plan()).misses, 0);
}

TEST(Planner, HeadroomGivesWholeObjectsTheCapacityOfTheirBuffers) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const PoolPlan plan = detector(seed, 100).as_svm().plan(0.1);
    EXPECT_EQ(replay_on(detector(seed + 100, 1000).as_svm(), plan).misses, 0) << seed;
  }
}

TEST(Planner, WholeObjectsOfVaryingSizeComeToOneForEachBuffer) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const TraceBuilder longer = two_stages(seed + 100, 600).as_svm();
    const std::uint64_t one_for_each = 256 + 8 * 1'200'000;
    EXPECT_LE(replay_on(longer, {}).peak_bytes, one_for_each) << seed;
    const TraceBuilder traced = two_stages(seed, 60).as_svm();
    const Replay tight = replay_on(longer, traced.plan());
    EXPECT_LE(tight.peak_bytes, one_for_each) << seed;
    EXPECT_LT(tight.misses, 300) << "an object that has grown still serves its planned sizes";
    EXPECT_EQ(replay_on(longer, traced.plan(0.1)).misses, 0) << seed;
  }
}

}  // namespace
}  // namespace tactus::optimizer
