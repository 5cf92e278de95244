// Halves, the user's host memory, state and the device's time, by every technique.

#include <numeric>

#include "tests/contract/counters.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

using namespace std::chrono_literals;
using Use = BufferArgument;

class RoundAStep : public OnDevice {};

TEST_P(RoundAStep, HalvesAndStateAndTheDevicesTime) {
  const auto own = [](const char* name, AccessMode mode) { return Use{name, {{mode, 1}}}; };
  std::optional<PreparedLoop> loop = prepare_here(
      {.source = R"(kernel void add(global const half* in, global float* sum, global half* out) {
                      const size_t i = get_global_id(0);
                      sum[i] += vload_half(i, in);
                      vstore_half(sum[i], i, out);
                    })",
       .buffers = {{"in", Role::input, 6, ElementType::float16, {0.25}},
                   {"sum", Role::state, 6, ElementType::float32, {1}},
                   {"out", Role::output, 6, ElementType::float16}},
       .kernels = {{"add",
                    {6},
                    {own("in", AccessMode::read), own("sum", AccessMode::read_write),
                     own("out", AccessMode::write)}}},
       .sample_capacity = 16});
  if (!loop) {
    GTEST_SKIP() << "the driver has no command buffers";
  }
  const std::span<const Half> out = loop->output<Half>("out");
  std::array<float, 6> sum{};
  RunningLoop running = loop->start();
  const Takings before = takings();
  ASSERT_TRUE(running.step().ok());
  EXPECT_EQ(takings(), before);
  EXPECT_EQ(out[5], 1.25F);
  loop->read_state<float>("sum", sum);
  EXPECT_THAT(sum, testing::Each(1.25F));
  std::iota(sum.begin(), sum.end(), 10.0F);
  loop->write_state<float>("sum", sum);
  loop->input<Half>("in")[5] = Half(-0.5);
  ASSERT_TRUE(running.step().ok());
  EXPECT_EQ(out[0], 10.25F);
  EXPECT_EQ(out[5], 14.5F);
  loop->reset_state();
  ASSERT_TRUE(running.step().ok());
  EXPECT_EQ(out[5], 0.5F);

  std::array<int, 6> of_another_type{};
  EXPECT_THAT([&] { loop->read_state<int>("sum", of_another_type); }, fails_with("float, not int"));
  EXPECT_THAT([&] { loop->write_state<float>("sum", std::span(sum).first(4)); },
              fails_with("has 6 elements, not 4"));
  EXPECT_THAT([&] { loop->read_state<float>("in", sum); }, fails_with("neither state nor"));

  std::array<Sample, 4> samples;
  ASSERT_EQ(loop->take_samples(samples), 3);
  // Rusticl 22.3 has no clock.
  for (const Sample& sample : std::span(samples).first(cuts_loops_short(device_id()) ? 0 : 3)) {
    ASSERT_TRUE(sample.device_time);
    // The device's clock may tick only once in a microsecond.
    EXPECT_LE(*sample.device_time, sample.latency + 2us);
  }
}

TEST_P(RoundAStep, TheDevicesTimeIsMostOfALongStep) {
  if (cuts_loops_short(device_id())) {
    GTEST_SKIP() << "the driver has no clock, and cuts loops short";
  }
  std::optional<PreparedLoop> loop =
      prepare_here({.source = R"(kernel void churn(global float* out) {
                                   float value = 0.3f + out[get_global_id(0)] * 0;
                                   for (int round = 0; round < 1000000; ++round) {
                                     value = 3.9f * value * (1 - value);
                                   }
                                   out[get_global_id(0)] = value;
                                 })",
                    .buffers = {{"out", Role::output, 2}},
                    .kernels = {{"churn", {2}, {Use{"out", {{AccessMode::read_write, 1}}}}}},
                    .warm_up_steps = 0,
                    .sample_capacity = 32});
  if (!loop) {
    GTEST_SKIP() << "the driver has no command buffers";
  }
  RunningLoop running = loop->start();
  const auto has_had_quiet_step = [&] {
    const LoopStatistics so_far = running.statistics();
    return so_far.device_time.p50 > so_far.latency.min / 3;
  };
  // On a busy host many steps in a row can wait for a core.
  for (int step = 0; step < 20 || (step < 1000 && !has_had_quiet_step()); ++step) {
    ASSERT_TRUE(running.step().ok());
  }
  const LoopStatistics statistics = running.statistics();
  EXPECT_GT(statistics.device_time.p50, statistics.latency.min / 3);
  EXPECT_LE(statistics.device_time.min, statistics.latency.min * 1.01);
}

INSTANTIATE_TEST_SUITE_P(Loop, RoundAStep,
                         on_both_apis(Technique::copy, Technique::pinned, Technique::zero_copy,
                                      Technique::graph, Technique::resident, Technique::split,
                                      Technique::scheduled, Technique::ahead),
                         name_of_case);

class HostMemory : public OnDevice {};

TEST_P(HostMemory, IsUsedInPlaceAndLeftAsItWasByTheTrials) {
  // Odd, so that any padding would reach the guard behind it.
  constexpr std::size_t count = 5001;
  constexpr std::uint8_t guard = 0xEE;
  struct alignas(4096) Frame : std::array<std::uint8_t, count + 1> {};
  for (const MissPolicy policy : {MissPolicy::wait, MissPolicy::hold}) {
    const auto frame = std::make_unique<Frame>();
    const auto result = std::make_unique<Frame>();
    frame->fill(7);
    result->fill(guard);
    std::optional<PreparedLoop> loop;
    try {
      loop =
          prepare_here({.source = R"(kernel void invert(global const uchar* in, global uchar* out) {
                          out[get_global_id(0)] = ~in[get_global_id(0)];
                        })",
                        .buffers = {{.name = "in",
                                     .role = Role::input,
                                     .count = count,
                                     .type = ElementType::uint8,
                                     .memory = {.host = frame->data()}},
                                    {.name = "out",
                                     .role = Role::output,
                                     .count = count,
                                     .type = ElementType::uint8,
                                     .memory = {.host = result->data()}}},
                        .kernels = {{"invert", {count}, {Use{"in"}, Use{"out"}}}},
                        .deadline = 20s,
                        .on_miss = policy});
    } catch (const Error& error) {
      ASSERT_EQ(technique(), Technique::zero_copy) << error.what();
      ASSERT_THAT(error.what(), testing::HasSubstr("this driver may keep a copy"));
      ASSERT_NE(device::describe_opencl_device(device_id()).platform,
                "Portable Computing Language");
    }
    if (!loop) {
      GTEST_SKIP() << "the driver has no command buffers, or shares no memory of the host's";
    }
    EXPECT_EQ(std::ranges::count(*frame, 7), count + 1);
    EXPECT_EQ(std::ranges::count(*result, guard), count + 1);
    EXPECT_EQ(loop->input<std::uint8_t>("in").data(), frame->data());
    EXPECT_EQ(loop->output<std::uint8_t>("out").data(), result->data());
    RunningLoop running = loop->start();
    for (std::uint8_t step = 0; step < 100; ++step) {
      frame->fill(step);
      ASSERT_EQ(running.step().outputs, Outputs::fresh);
      ASSERT_EQ(std::count(result->begin(), result->end() - 1, 255 - step), count);
      ASSERT_EQ(result->back(), guard);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Loop, HostMemory,
                         on_both_apis(Technique::automatic, Technique::copy, Technique::pinned,
                                      Technique::zero_copy, Technique::graph, Technique::ahead),
                         name_of_case);

}  // namespace
}  // namespace tactus
