#include <barrier>
#include <functional>
#include <thread>

#include "apps/workflows/reporting/gates.hpp"
#include "apps/workflows/tracing/trace_keeper.hpp"
#include "memtrace/report/iterations_report.hpp"
#include "tests/unit/acted_frames.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::memtrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::uint64_t> latencies_of(std::span<const Iteration> iterations) {
  std::vector<std::uint64_t> latencies(iterations.size());
  std::ranges::transform(iterations, latencies.begin(), &Iteration::latency_ns);
  return latencies;
}

std::map<std::string_view, std::uint64_t> hazards_of(const Report& report) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const Finding& finding : report.findings) {
    if (is_hazard(finding.kind)) {
      counts[name_of(finding.kind)] += finding.at_stake.count;
    }
  }
  return counts;
}

constexpr std::array plantable_causes{"host",  "device", "transfer", "allocation",
                                      "build", "load",   "stack"};

TEST(Iterations, EachPlantedFrameGetsItsCause) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    ActedFrames frames(seed, {}, seed % 2 == 0);
    std::map<std::uint64_t, std::string_view> planted;
    for (std::uint64_t index = 0; index < 150; ++index) {
      const char* const cause = plantable_causes.at(frames.draw(plantable_causes.size()));
      const bool is_late = frames.draw(10) == 0;
      frames.frame(is_late ? planted[index] = cause : "");
    }
    const Report report = frames.report({.slowest_count = planted.size()});
    const Iterations& iterations = report.iterations.value();
    EXPECT_EQ(latencies_of(iterations.all), frames.latencies_ns);
    EXPECT_EQ(iterations.misses(ActedFrames::late_ns), planted.size());
    std::map<std::uint64_t, std::string_view> found;
    for (const SlowIteration& slow : iterations.slowest) {
      found[slow.iteration.index] = name_of(slow.cause);
      EXPECT_EQ(std::reduce(slow.parts.begin(), slow.parts.end()), slow.iteration.latency_ns());
      // Only a measured run tells a transfer from the kernel behind it.
      EXPECT_EQ(slow.is_certain, slow.cause != TimeCause::transfer || seed % 2 == 0);
    }
    EXPECT_EQ(found, planted) << "seed " << seed;
  }
}

TEST(Iterations, AStallBeforeAFastReleaseIsSeenButTheShutDownIsNot) {
  ActedFrames frames(1);
  for (int index = 0; index < 40; ++index) {
    // The frame that follows a late one starts at once.
    frames.pause(index == 21 ? 0 : 2'000'000);
    frames.frame_with_scratch(index == 20 || index == 39 ? 2 * ActedFrames::late_ns : 0);
  }
  const Iterations iterations = frames.report().iterations.value();
  EXPECT_EQ(iterations.all.size(), 40);
  EXPECT_EQ(iterations.misses(ActedFrames::late_ns), 1);
  EXPECT_EQ(iterations.slowest.at(0).iteration.index, 20);
}

TEST(Iterations, APauseThatCouldHideALateFrameIsNoted) {
  ActedFrames frames(1);
  for (int index = 0; index < 40; ++index) {
    frames.other_frame(50'000, index == 21 ? 9'000'000 : 2'000'000);
  }
  const auto notes_with = [&](std::uint64_t deadline_ns) {
    std::vector<std::string> notes;
    note_iterations(frames.report({.deadline_ns = deadline_ns}), notes);
    return notes;
  };
  EXPECT_THAT(notes_with(6'000'000), ElementsAre(HasSubstr("after iteration 20 took 9.00 ms")));
  EXPECT_THAT(notes_with(8'000'000), IsEmpty());
}

TEST(Iterations, ALoadIsTheCauseOfTheTimeThatMeasuringItTook) {
  ActedFrames frames(1);
  for (int index = 0; index < 20; ++index) {
    frames.frame(index == 7 ? "measured load" : "");
  }
  const SlowIteration slow = frames.report().iterations.value().slowest.at(0);
  EXPECT_EQ(std::pair(slow.iteration.index, slow.cause), std::pair(7UL, TimeCause::load));
}

TEST(Iterations, AWaitInWhichNoCommandRanIsNotCertainlyTheKernels) {
  ActedFrames frames(1, {}, true);
  for (int index = 0; index < 20; ++index) {
    frames.frame(index == 7 ? "idle device" : "");
  }
  const SlowIteration slow = frames.report().iterations.value().slowest.at(0);
  EXPECT_FALSE(slow.is_certain);
  EXPECT_THAT(slow.detail, HasSubstr("none of its commands ran"));
}

TEST(Iterations, EachHazardCountsAfterTheWarmUpAndNotWithinIt) {
  for (const char* const hazard : {"allocation", "build", "module-load", "stack-growth",
                                   "pageable-copy", "device-wait", "default-stream"}) {
    ActedFrames frames(1);
    for (int index = 0; index < 40; ++index) {
      frames.frame(index == 0 || index == 5 || index == 9 ? hazard : "");
    }
    EXPECT_THAT(hazards_of(frames.report()), ElementsAre(testing::Pair(hazard, 2)));
    EXPECT_THAT(hazards_of(frames.report({.warm_up = 10})), IsEmpty()) << hazard;
  }
}

/// Runs each piece of work in one other thread, and waits for it.
class SecondThread {
 public:
  void run(std::function<void()> work) {
    work_ = std::move(work);
    turn_.arrive_and_wait();
    turn_.arrive_and_wait();
  }

  ~SecondThread() {
    run(nullptr);
  }

 private:
  std::function<void()> work_;
  std::barrier<> turn_{2};
  std::jthread thread_{[this] {
    for (bool has_work = true; has_work; turn_.arrive_and_wait()) {
      turn_.arrive_and_wait();
      has_work = work_ != nullptr;
      if (has_work) {
        work_();
      }
    }
  }};
};

TEST(Iterations, AThreadSetsUpItsOwnLoopWhileAnothersRuns) {
  ActedFrames frames(1);
  SecondThread second;
  for (int index = 0; index < 200; ++index) {
    frames.frame();
    if (index == 10 || (index > 10 && frames.draw(2) == 0)) {
      second.run([&] { frames.frame(index == 10 ? "allocation" : ""); });
      second.run([&] { frames.other_frame(1000); });
    }
  }
  EXPECT_THAT(hazards_of(frames.report()), IsEmpty());
}

TEST(Iterations, TheDeadlineIsAGateThatNeedsALoop) {
  ActedFrames frames(1);
  const auto failures = [&](std::uint64_t warm_up) {
    return workflows::failed_loop_gates(
        {}, frames.report({.warm_up = warm_up, .deadline_ns = ActedFrames::late_ns}));
  };
  EXPECT_THAT(failures(0), ElementsAre(HasSubstr("no loop was found")));
  for (int index = 0; index < 20; ++index) {
    frames.frame(index == 3 ? "host" : "");
  }
  EXPECT_THAT(failures(3), ElementsAre("--deadline: 1 iteration missed it"));
  EXPECT_THAT(failures(4), IsEmpty());
  EXPECT_THAT([&] { failures(20); }, fails_with("leaves none of the trace's 20 iterations"));
}

std::vector<std::string> deadline_failures(const ActedFrames& frames,
                                           const std::string& range = {}) {
  return workflows::failed_loop_gates(
      {}, frames.report({.range = range, .deadline_ns = ActedFrames::late_ns}));
}

TEST(Iterations, AMissInAnotherPhaseFailsTheGate) {
  ActedFrames frames(1);
  for (int index = 0; index < 100; ++index) {
    frames.frame();
  }
  for (int index = 0; index < 30; ++index) {
    frames.other_frame(index == 20 ? ActedFrames::late_ns : 1000);
  }
  EXPECT_THAT(deadline_failures(frames),
              ElementsAre(HasSubstr("in another loop, of 30 iterations")));
}

TEST(Iterations, EachNamesRangesAreCheckedUnlessOneIsAskedFor) {
  ActedFrames frames(1);
  for (int index = 0; index < 60; ++index) {
    frames.marked_frame(index < 40 ? "search" : "track", index == 50 ? "device" : "");
  }
  EXPECT_THAT(deadline_failures(frames), ElementsAre(HasSubstr("of the range 'track'")));
  EXPECT_THAT(deadline_failures(frames, "search"), IsEmpty());
}

TEST(Iterations, AFrameThatNeverEndsFailsTheGate) {
  ActedFrames frames(1);
  for (int index = 0; index < 20; ++index) {
    frames.marked_frame("frame");
  }
  EXPECT_THAT(deadline_failures(frames), IsEmpty());
  frames.start_range("frame");
  frames.frame("device");
  EXPECT_THAT(deadline_failures(frames), ElementsAre(HasSubstr("had not ended after")));
}

TEST(Keep, AFrameThatOutlastsAllThatIsKeptStillCounts) {
  const trace::KeepLimits limits(mib);
  ActedFrames frames(1, limits);
  workflows::TraceKeeper keeper(trace::parts_folder(frames.path), limits);
  for (int index = 0; index < 8000; ++index) {
    const std::uint64_t start_time = frames.start_range("frame");
    for (int part = 0; part < (index == 3000 ? 6000 : 1); ++part) {
      frames.frame();
    }
    frames.end_range("frame", start_time);
  }
  EXPECT_EQ(keeper.finish(), "");
  const Report report = frames.report();
  EXPECT_EQ(report.iterations.value().count, 8000);
  EXPECT_EQ(report.iterations.value().slowest.at(0).iteration.index, 3000);
  EXPECT_EQ(report.iterations.value().slowest.at(0).cause, TimeCause::unknown);
  EXPECT_THAT([&] { frames.report({.range = "other"}); }, fails_with("of another loop"));
}

TEST(Keep, AStallInEitherThreadOrRangeFailsTheGate) {
  const trace::KeepLimits limits(mib);
  for (unsigned way = 0; way < 4; ++way) {
    ActedFrames frames(way, limits);
    workflows::TraceKeeper keeper(trace::parts_folder(frames.path), limits);
    SecondThread second;
    const auto act = [&](unsigned thread, int index) {
      const char* const planted = index == 2000 && thread == way % 2 ? "host" : "";
      way < 2 ? frames.frame(planted) : frames.marked_frame(thread == 0 ? "a" : "b", planted);
    };
    for (std::array<int, 2> counts{}; counts[0] + counts[1] < 12000;) {
      if (frames.draw(2) == 0) {
        act(0, counts[0]++);
      } else {
        second.run([&] {
          act(1, counts[1]++);
          way < 2 ? frames.other_frame(1000, 0) : void();
        });
      }
    }
    EXPECT_EQ(keeper.finish(), "");
    ASSERT_TRUE(frames.report().is_cut());
    EXPECT_THAT(deadline_failures(frames), ElementsAre(HasSubstr("1 iteration missed it"))) << way;
  }
}

TEST(Keep, ALongWarmUpNeitherFailsTheGateNorHidesAMiss) {
  const trace::KeepLimits limits(mib);
  ActedFrames frames(1, limits);
  workflows::TraceKeeper keeper(trace::parts_folder(frames.path), limits);
  for (int index = 0; index < 8000; ++index) {
    frames.marked_frame("frame", index < 150 ? "measured load" : index == 3000 ? "host" : "");
  }
  EXPECT_EQ(keeper.finish(), "");
  const auto failures = [&](std::uint64_t deadline_ns) {
    return workflows::failed_loop_gates(
        {}, frames.report({.warm_up = 200, .deadline_ns = deadline_ns}));
  };
  EXPECT_THAT(failures(3 * ActedFrames::late_ns), IsEmpty());
  EXPECT_THAT(failures(ActedFrames::late_ns), ElementsAre(HasSubstr("1 iteration missed it")));
}

std::uint64_t bytes_in(const Path& folder) {
  std::uint64_t total = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::error_code gone;
    const std::uint64_t bytes = entry.file_size(gone);
    total += gone ? 0 : bytes;
  }
  return total;
}

TEST(Keep, TheSlowestTheLatestThePeakAndTheLiveBuffersStay) {
  constexpr std::uint64_t room_bytes = 2 * mib;
  constexpr std::uint64_t count = 40000;
  const trace::KeepLimits limits(room_bytes);
  for (unsigned seed = 0; seed < 2; ++seed) {
    ActedFrames frames(seed, limits, seed == 1);
    workflows::TraceKeeper keeper(trace::parts_folder(frames.path), limits);
    std::map<std::uint64_t, std::string_view> planted;
    std::map<std::uintptr_t, std::uint64_t> live;
    std::uint64_t live_bytes = 128 * mib;
    std::uint64_t peak_bytes = 0;
    for (std::uint64_t index = 0; index < count; ++index) {
      // Buffers of all lifetimes come and go between the frames.
      const std::uintptr_t address = std::uintptr_t{8 + frames.draw(1U << frames.draw(8))} << 40;
      if (const auto held = live.extract(address)) {
        frames.release(address);
        live_bytes -= held.mapped();
      } else {
        live[address] = 2 * mib + frames.draw(mib);
        frames.allocate(address, MemoryKind::device, live[address]);
        live_bytes += live[address];
      }
      peak_bytes = std::max(peak_bytes, live_bytes);
      const char* const cause = frames.draw(2) == 0 ? "device" : "build";
      frames.frame(frames.draw(2000) == 0 ? planted[index] = cause : "");
      if (index % 5000 == 4999) {
        EXPECT_LE(bytes_in(trace::parts_folder(frames.path)), room_bytes);
        EXPECT_EQ(frames.report().iterations.value().count, index + 1);
      }
    }
    EXPECT_EQ(keeper.finish(), "");
    trace::join_parts(frames.path, "frames", 0, {});
    EXPECT_LE(std::filesystem::file_size(frames.path), room_bytes);

    const Report report = frames.report({.slowest_count = planted.size()});
    ASSERT_TRUE(report.is_cut());
    const Iterations& iterations = report.iterations.value();
    EXPECT_EQ(iterations.count, count);
    EXPECT_GT(iterations.unbroken().size(), 300);
    EXPECT_LT(iterations.longest_dropped_ns, ActedFrames::late_ns);
    std::map<std::uint64_t, std::string_view> found;
    for (const SlowIteration& slow : iterations.slowest) {
      found[slow.iteration.index] = name_of(slow.cause);
    }
    EXPECT_EQ(found, planted);
    EXPECT_EQ(report.usage.peak_requested_bytes, peak_bytes);
    EXPECT_EQ(report.usage.leaked_bytes, live_bytes);
    EXPECT_THAT([&] { trace::require_whole_run(report.trace, "a plan"); },
                fails_with("--keep has dropped events"));
  }
}

}  // namespace
}  // namespace tactus::memtrace
