#include <thread>

#include "rtexec/loop/engine.hpp"
#include "rtexec/techniques/resident/resident_executor.hpp"
#include "tactus/loop.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/virtual_device.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using enum Outputs;

/// A loop with a period of 100 us. Step N has the label N, counted from 1.
class VirtualLoop : public testing::Test, protected VirtualDevice {
 protected:
  PreparedLoop make(MissPolicy policy = MissPolicy::wait) {
    Devices devices;
    devices.push_back(open());
    description.on_miss = policy;
    return PreparedLoop(std::make_shared<Engine>(description, std::move(devices), clock));
  }

  void run(PreparedLoop prepared, const std::vector<int>& costs) {
    RunningLoop running = prepared.start();
    for (const int cost : costs) {
      prepared.input<int>("in")[0] = static_cast<int>(labels.size()) + 1;
      prepared.input<int>("in")[1] = cost;
      last = running.step();
      outputs.push_back(last.outputs);
      labels.push_back(prepared.output<int>("out")[0]);
      ends.push_back(clock->now());
    }
    statistics = running.statistics();
  }

  LoopDescription description = loop(100us);
  StepResult last;
  std::vector<Outputs> outputs;
  std::vector<int> labels;
  std::vector<Nanoseconds> ends;
  LoopStatistics statistics;
};

TEST_F(VirtualLoop, AnOverrunDelaysItsSuccessorButNotTheSchedule) {
  run(make(), {10, 250, 10, 10, 10});
  EXPECT_THAT(outputs, ElementsAre(fresh, late, late, fresh, fresh));
  EXPECT_THAT(starts, ElementsAre(0us, 100us, 350us, 360us, 400us));
  EXPECT_EQ(statistics.deadline_misses, 2);
}

TEST_F(VirtualLoop, EachResultSaysHowOldItsOutputsAre) {
  PreparedLoop prepared = make(MissPolicy::hold);
  RunningLoop running = prepared.start();
  std::vector<std::uint64_t> ages;
  for (const int cost : {150, 10, 250, 10, 10}) {
    prepared.input<int>("in")[1] = cost;
    ages.push_back(running.step().age);
  }
  EXPECT_THAT(ages, ElementsAre(1, 0, 1, 2, 0));
}

TEST_F(VirtualLoop, AfterAPauseItStaysBehindUntilItIsResynchronised) {
  PreparedLoop prepared = make(MissPolicy::hold);
  RunningLoop running = prepared.start();
  EXPECT_EQ(running.step().outputs, fresh);
  clock->advance(1050us);
  EXPECT_EQ(running.step().age, 1);
  running.resynchronise();
  EXPECT_EQ(running.step().outputs, fresh);
  EXPECT_EQ(running.step().outputs, fresh);
  EXPECT_THAT(starts, ElementsAre(0us, 1050us, 1150us));
}

TEST_F(VirtualLoop, TheDeadlineCountsFromTheArrivalThatTheCallerGives) {
  using Time = std::chrono::steady_clock::time_point;
  description.sample_capacity = 8;
  PreparedLoop prepared = make(MissPolicy::hold);
  prepared.input<int>("in")[1] = 40;
  RunningLoop running = prepared.start();
  clock->advance(1000us);
  EXPECT_EQ(running.step_at(Time(950us)).outputs, fresh);
  EXPECT_EQ(running.step_at(Time(940us)).outputs, held);
  EXPECT_EQ(running.step_at(Time(2000us)).outputs, fresh);
  const StepResult of_the_wall_clock = running.step_at(Time(56 * 365 * 24h));
  EXPECT_THAT(of_the_wall_clock.reason, testing::HasSubstr("monotonic clock"));
  EXPECT_EQ(running.step().outputs, fresh);
  EXPECT_THAT(starts, ElementsAre(1000us, 2000us, 2100us));
  Sample first;
  ASSERT_EQ(prepared.take_samples({&first, 1}), 1);
  EXPECT_EQ(first.release_delay, 50us);
  EXPECT_EQ(first.response, 90us);
}

TEST_F(VirtualLoop, ReleasesDoNotDrift) {
  run(make(), std::vector(10000, 37));
  EXPECT_EQ(starts.back(), 9999 * 100us);
}

TEST_F(VirtualLoop, TheDeadlineMayBeShorterThanThePeriod) {
  description.deadline = 30us;
  run(make(), {30, 31});
  EXPECT_THAT(outputs, ElementsAre(fresh, late));
}

TEST_F(VirtualLoop, HoldReturnsByEachDeadlineAndDropsTheLateResult) {
  run(make(MissPolicy::hold), {10, 250, 10, 10, 10});
  EXPECT_THAT(outputs, ElementsAre(fresh, held, held, fresh, fresh));
  EXPECT_THAT(labels, ElementsAre(1, 1, 1, 4, 5));
  EXPECT_THAT(ends, ElementsAre(10us, 195us, 295us, 360us, 410us));
  EXPECT_EQ(statistics.deadline_misses, 2);
}

TEST_F(VirtualLoop, SkipStartsNothingAtAReleaseThatFindsTheDeviceBusy) {
  run(make(MissPolicy::skip), {10, 250, 10, 10, 10});
  EXPECT_THAT(outputs, ElementsAre(fresh, none, none, none, fresh));
  EXPECT_THAT(ends, ElementsAre(10us, 195us, 200us, 300us, 410us));
}

TEST_F(VirtualLoop, StopEndsTheRunButNotTheLoop) {
  const PreparedLoop prepared = make(MissPolicy::stop);
  run(prepared, {10, 250, 10});
  EXPECT_THAT(outputs, ElementsAre(fresh, none, none));
  EXPECT_THAT(last.reason, testing::HasSubstr("the policy is to stop"));
  run(prepared, {10});
  EXPECT_EQ(labels.back(), 4);
}

TEST_F(VirtualLoop, TheFallbackHasItsReserveAndOutlivesTheDevice) {
  description.reserve = 20us;
  PreparedLoop prepared = make(MissPolicy::fallback);
  EXPECT_THAT([&] { prepared.start(); }, fails_with("no function is set"));
  prepared.set_fallback([&] {
    clock->advance(20us);
    prepared.fallback_output<int>("out")[0] = -prepared.input<int>("in")[0];
  });
  run(prepared, {81, 10, -1, 10});
  EXPECT_THAT(labels, ElementsAre(-1, 2, -3, -4));
  EXPECT_THAT(ends, ElementsAre(100us, 110us, 220us, 320us));
  EXPECT_STREQ(last.reason, "injected");
}

TEST_F(VirtualLoop, FallbackValuesNeedNoFunction) {
  description.buffers[1].fallback = {99};
  run(make(MissPolicy::fallback), {10, 120, 10});
  EXPECT_THAT(labels, ElementsAre(1, 99, 3));
}

TEST_F(VirtualLoop, AFailureIsReportedAndLasts) {
  PreparedLoop prepared = make();
  run(prepared, {-1, 1});
  EXPECT_STREQ(last.reason, "injected");
  EXPECT_EQ(statistics.steps, 0);
  EXPECT_THAT([&] { prepared.start(); }, fails_with("injected"));
}

TEST_F(VirtualLoop, MisuseIsRefused) {
  description.technique = Technique::automatic;
  PreparedLoop prepared = make();
  EXPECT_EQ(prepared.technique(), Technique::copy);
  EXPECT_THAT([&] { prepared.input<float>("in"); }, fails_with("holds int, not float"));
  EXPECT_THAT([&] { prepared.output<int>("in"); }, fails_with("not an output"));
  EXPECT_THAT([&] { prepared.input<int>("ins"); }, fails_with("did you mean 'in'?"));
  EXPECT_THAT([&] { prepared.set_fallback({}); }, fails_with("only where 'on_miss'"));
  const RunningLoop running = prepared.start();
  EXPECT_THAT([&] { prepared.start(); }, fails_with("already running"));
}

TEST(StepLog, AReaderGetsEachSampleInOrderOrItIsCountedAsLost) {
  constexpr std::uint64_t steps = 200'000;
  StepLog log(64);
  std::atomic<bool> is_over = false;
  const std::jthread writer([&] {
    for (std::uint64_t step = 0; step < steps; ++step) {
      log.add({.latency = Nanoseconds(step), .outputs = fresh});
    }
    is_over = true;
  });
  std::vector<Sample> all;
  for (bool is_last = false; !is_last;) {
    is_last = is_over;
    std::array<Sample, 64> room;
    all.insert(all.end(), room.begin(), room.begin() + log.take_samples(room));
    ASSERT_LE(log.statistics().steps, steps);
  }
  EXPECT_EQ(all.size() + log.statistics().lost_samples, steps);
  EXPECT_TRUE(std::ranges::is_sorted(all, {}, &Sample::step));
  EXPECT_TRUE(std::ranges::all_of(
      all, [](const Sample& sample) { return sample.latency == Nanoseconds(sample.step); }));
}

TEST(RealTime, WhatIsGrantedIsTakenBackAndTheRestIsNamed) {
  const auto cores = [] {
    cpu_set_t set{};
    sched_getaffinity(0, sizeof set, &set);
    return CPU_COUNT(&set);
  };
  const int cores_before = cores();
  {
    const RealTimeScope scope({.core = sched_getcpu(), .scheduling = Scheduling::fifo}, 1ms);
    EXPECT_EQ(cores(), 1);
    EXPECT_EQ((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO,
              scope.refusals().empty());
  }
  EXPECT_EQ(cores(), cores_before);
  EXPECT_EQ(sched_getscheduler(0) & ~SCHED_RESET_ON_FORK, SCHED_OTHER);
  EXPECT_THAT(RealTimeScope({.core = 1000, .scheduling = Scheduling::deadline}, 0ms).refusals(),
              ElementsAre(testing::HasSubstr("core 1000 was refused"),
                          testing::HasSubstr("needs a period")));
}

TEST(Histogram, PercentilesAreNeverLowAndBarelyHigh) {
  Histogram histogram;
  for (int count = 1; count <= 100000; ++count) {
    histogram.add(Nanoseconds(count * 37));
  }
  const Distribution times = histogram.distribution();
  EXPECT_EQ(times.min, 37ns);
  EXPECT_EQ(times.max, 3700000ns);
  for (const auto& [found, truth] :
       {std::pair{times.p50, 1850000ns}, {times.p99, 3663000ns}, {times.p999, 3696300ns}}) {
    EXPECT_GE(found, truth);
    EXPECT_LE(found, truth * 1008 / 1000);
  }
}

TEST(Resident, IsRefusedUnderAWatchdogOrWithoutWideAtomics) {
  device::DeviceInfo gpu;
  gpu.api = device::Api::opencl;
  gpu.type = device::DeviceType::gpu;
  const auto check = [&] { check_can_stay_resident(gpu); };
  EXPECT_THAT(check, fails_with("half of a word"));
  gpu.extensions = "cl_khr_int64_base_atomics";
  EXPECT_NO_THROW(check());
  gpu.limits_kernel_time = true;
  EXPECT_THAT(check, fails_with("watchdog"));
}

}  // namespace
}  // namespace tactus::rtexec
