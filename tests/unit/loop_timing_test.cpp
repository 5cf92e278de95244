#include "core/device/sim/device.hpp"
#include "rtexec/loop/engine.hpp"
#include "rtexec/loop/resident_source.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;
namespace sim = device::sim;

/// A loop with a period of 100 us on a virtual clock. Its input is the microseconds that a step
/// takes; a negative one makes the device fail.
class VirtualLoop : public testing::Test {
 protected:
  PreparedLoop make(Nanoseconds deadline = 0ns) {
    const auto work = [this](auto arguments, const device::Range& /*range*/) {
      const int cost = *reinterpret_cast<const int*>(arguments[0].data());
      starts.push_back(clock->now());
      clock->advance(std::chrono::microseconds(cost));
      return cost < 0 ? device::Status{"launch", "injected"} : device::Status{};
    };
    Devices devices;
    devices.push_back(sim::make_device(
        {.kernels = {{"work", {{{"cost", "int", device::Space::global}}, work}}}}));
    const LoopDescription loop{.buffers = {{"cost", Role::input, 1, ElementType::int32}},
                               .kernels = {{"work", {1}, {BufferArgument{"cost"}}}},
                               .period = 100us,
                               .deadline = deadline,
                               .warm_up_steps = 0};
    return PreparedLoop(std::make_shared<Engine>(loop, std::move(devices), clock));
  }

  static std::vector<bool> misses(PreparedLoop& loop, const std::vector<int>& costs) {
    std::vector<bool> missed;
    RunningLoop running = loop.start();
    for (const int cost : costs) {
      loop.input<int>("cost")[0] = cost;
      missed.push_back(running.step().missed_deadline);
    }
    EXPECT_EQ(running.statistics().deadline_misses, std::ranges::count(missed, true));
    return missed;
  }

  std::shared_ptr<sim::VirtualClock> clock = std::make_shared<sim::VirtualClock>();
  std::vector<Nanoseconds> starts;
};

TEST_F(VirtualLoop, AnOverrunDelaysItsSuccessorButNotTheSchedule) {
  PreparedLoop loop = make();
  EXPECT_THAT(misses(loop, {10, 250, 10, 10, 10}),
              testing::ElementsAre(false, true, true, false, false));
  EXPECT_THAT(starts, testing::ElementsAre(0us, 100us, 350us, 360us, 400us));
}

TEST_F(VirtualLoop, TheDeadlineMayBeShorterThanThePeriod) {
  PreparedLoop loop = make(30us);
  EXPECT_THAT(misses(loop, {30, 31}), testing::ElementsAre(false, true));
}

TEST_F(VirtualLoop, AFailureIsReportedAndLasts) {
  PreparedLoop loop = make();
  RunningLoop running = loop.start();
  loop.input<int>("cost")[0] = -1;
  EXPECT_STREQ(running.step().reason, "injected");
  loop.input<int>("cost")[0] = 1;
  EXPECT_FALSE(running.step().ok());
  EXPECT_EQ(running.statistics().steps, 0);
}

TEST_F(VirtualLoop, MisuseIsRefused) {
  PreparedLoop loop = make();
  EXPECT_EQ(loop.technique(), Technique::copy);
  EXPECT_THAT([&] { loop.input<float>("cost"); }, fails_with("holds int, not float"));
  EXPECT_THAT([&] { loop.output<int>("cost"); }, fails_with("not an output"));
  EXPECT_THAT([&] { loop.input<int>("costs"); }, fails_with("the loop has: cost"));
  const RunningLoop running = loop.start();
  EXPECT_THAT([&] { loop.start(); }, fails_with("already running"));
}

TEST(ResidentSource, TellsLocalVariablesFromLocalPointers) {
  EXPECT_TRUE(declares_local_variable("void k() { __local float tile[4 * 4]; }"));
  EXPECT_TRUE(declares_local_variable("void k() { local int count; }"));
  EXPECT_FALSE(declares_local_variable("void k(__local float* tile, int n) { get_local_id(0); }"));
  EXPECT_FALSE(declares_local_variable("// local, at last\n/* local; */ int a; /* local"));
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

}  // namespace
}  // namespace tactus::rtexec
