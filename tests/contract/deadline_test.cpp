// Stalls and slices on a real device. The unit tests have the exact times, on a virtual clock.

#include <numeric>

#include "tactus/tasks.hpp"
#include "tests/contract/counters.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

using namespace std::chrono_literals;
using Use = BufferArgument;

constexpr const char* source = R"(
  float churn(uint rounds) {
    float value = 0.3f;
    for (uint round = 0; round < rounds; ++round) value = 3.9f * value * (1 - value);
    return value;
  }
  __kernel void answer(__global const uint* in, __global uint* out) {
    out[get_global_id(0)] = churn(in[1]) < 2 ? in[0] : 0;
  }
  __kernel void count(__global uint* visits, __global uint* out, uint rounds) {
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    visits[i] += churn(rounds + i % 2) < 2 ? 1 : 0;
    out[i] = visits[i] + 1000 * (get_group_id(0) + get_num_groups(0) * get_group_id(1));
  })";

LoopDescription answering() {
  return {.source = source,
          .buffers = {{"in", Role::input, 2, ElementType::uint32},
                      {"out", Role::output, 2, ElementType::uint32}},
          .kernels = {{"answer", {2}, {Use{"in"}, Use{"out", {{AccessMode::write, 1}}}}}},
          .period = 20ms,
          .on_miss = MissPolicy::hold};
}

class Stall : public OnDevice {};

TEST_P(Stall, AStepReturnsWithoutItsResultWhichNeverShowsLater) {
  if (cuts_loops_short(device_id())) {
    GTEST_SKIP() << "no kernel can stall on a driver that cuts its loops short";
  }
  // Some tenths of a second on any device.
  constexpr unsigned stalling_rounds = 80'000'000;
  constexpr unsigned stalled_step = 3;
  std::optional<PreparedLoop> loop = prepare_here(answering());
  if (!loop) {
    GTEST_SKIP() << "the driver has no command buffers";
  }
  const std::span<unsigned> in = loop->input<unsigned>("in");
  const std::span<const unsigned> out = loop->output<unsigned>("out");
  RunningLoop running = loop->start();
  const Takings before = takings();
  unsigned last_fresh = 0;
  unsigned wrong = 0;
  for (unsigned step = 1; step < 2000 && last_fresh <= stalled_step; ++step) {
    in[0] = step;
    in[1] = step == stalled_step ? stalling_rounds : 0;
    const StepResult result = running.step();
    last_fresh = result.outputs == Outputs::fresh ? step : last_fresh;
    wrong += result.ok() && out[0] == last_fresh && out[0] != stalled_step ? 0 : 1;
    // A step that waited for the stall would have made the next ones late, and not been held.
    wrong += step == stalled_step && result.outputs != Outputs::held ? 1 : 0;
  }
  EXPECT_EQ(takings(), before);
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(last_fresh, stalled_step);
  // The steps that fell due during the stall were each begun on time, so it did not hold the host.
  const LoopStatistics statistics = running.statistics();
  EXPECT_LT(statistics.release_delay.p50, 20ms);
}

INSTANTIATE_TEST_SUITE_P(Loop, Stall,
                         on_both_apis(Technique::copy, Technique::pinned, Technique::zero_copy,
                                      Technique::graph, Technique::resident, Technique::split,
                                      Technique::ahead),
                         name_of_case);

class Slices : public OnDevice {};

TEST_P(Slices, CoverTheRangeOnceWhileAnotherTaskRunsAndTakeNoMemoryOrLock) {
  const bool is_cpu = device::open_device(device_id())->info().type == device::DeviceType::cpu;
  const std::size_t height = is_cpu ? 32 : 2048;
  const std::size_t items = 256 * height;
  LoopDescription counting{
      .source = source,
      .buffers = {{"visits", Role::state, items, ElementType::uint32},
                  {"out", Role::output, items, ElementType::uint32}},
      .kernels = {{"count",
                   {256, height},
                   {Use{"visits"}, Use{"out"}, ValueArgument{is_cpu ? 2e3 : 5e4}},
                   {8, 4}}},
      .technique = technique()};
  PreparedTasks tasks = prepare_tasks({.tasks = {{"urgent", answering()}, {"background", counting}},
                                       .device = device_id(),
                                       .slice = 500us,
                                       .force = true});
  EXPECT_EQ(tasks.analysis()[0].slices, 1);
  EXPECT_GT(tasks.analysis()[1].slices, 1);

  const std::span<const unsigned> out = tasks.ports("background").output<unsigned>("out");
  const std::span<unsigned> question = tasks.ports("urgent").input<unsigned>("in");
  const std::span<const unsigned> answer = tasks.ports("urgent").output<unsigned>("out");
  unsigned steps = 0;
  unsigned answers = 0;
  std::size_t wrong = 0;
  tasks.set_callbacks("background", {}, [&](const StepResult& /*result*/) {
    ++steps;
    for (std::size_t index = 0; index < items; ++index) {
      wrong += out[index] == steps + 1000 * (index % 256 / 8 + index / 256 / 4 * 32) ? 0 : 1;
    }
  });
  tasks.set_callbacks(
      "urgent", [&] { ++question[0]; },
      [&](const StepResult& result) {
        answers += result.outputs == Outputs::fresh ? 1 : 0;
        wrong += result.outputs == Outputs::fresh && answer[1] != question[0] ? 1 : 0;
      });
  RunningTasks running = tasks.start();
  const Takings before = takings();
  bool is_ok = true;
  for (int round = 0; round < 1000 && is_ok && (steps < 3 || answers < 3); ++round) {
    is_ok = running.run_for(30ms).ok();
  }
  EXPECT_EQ(takings(), before);
  EXPECT_TRUE(is_ok);
  EXPECT_GE(std::min(steps, answers), 3);
  EXPECT_EQ(wrong, 0);
}

INSTANTIATE_TEST_SUITE_P(Tasks, Slices, on_both_apis(Technique::automatic, Technique::copy),
                         name_of_case);

}  // namespace
}  // namespace tactus
