#include <gmock/gmock.h>

#include "apps/workflows/graphs/deadlines.hpp"
#include "apps/workflows/loops/loop_gates.hpp"
#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/rewriting/rewrite.hpp"
#include "rtexec/loop/host_side.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::workflows {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(LoopGates, MissesFailOnlyAboveTheAllowance) {
  EXPECT_THAT(deadline_failures({}, 2, 2), IsEmpty());
  EXPECT_THAT(deadline_failures({}, 3, 2), ElementsAre("3 steps missed the deadline, and 2 may"));
}

TEST(LoopGates, AStopIsAFailedGateAndADeviceErrorIsAnError) {
  EXPECT_THAT(deadline_failures({rtexec::stopped_by_policy, "too late"}, 1, 1),
              ElementsAre("too late"));
  const StepResult broken{"clFinish", "out of resources"};
  EXPECT_THAT([&] { deadline_failures(broken, 0, 0); }, fails_with("clFinish failed"));
}

TEST(LoopOverrides, ASplitDoesNotCarryOverToAnotherNumberOfDevices) {
  rtexec::LoopSpec spec;
  spec.loop.devices = {"cl:0", "cl:1"};
  spec.loop.technique = Technique::split;
  spec.loop.shares = {1, 3};
  apply_options({.devices = {"cl:1", "cl:2"}}, spec);
  EXPECT_EQ(spec.loop.technique, Technique::split);
  EXPECT_THAT(spec.loop.shares, ElementsAre(1, 3));
  apply_options({.devices = {"cl:1"}}, spec);
  EXPECT_EQ(spec.loop.technique, Technique::automatic);
  EXPECT_THAT(spec.loop.shares, IsEmpty());
}

TEST(LoopOverrides, ADurationNeedsAPeriod) {
  rtexec::LoopSpec spec;
  EXPECT_THAT([&] { apply_options({.duration = "1s"}, spec); }, fails_with("needs a period"));
  apply_options({.period = "4ms", .duration = "1s"}, spec);
  EXPECT_EQ(spec.steps, 250U);
}

TEST(LoopOverrides, AComparisonOfGivenStepsHasNoTimeLimit) {
  EXPECT_EQ(comparison_time_limit({}), 2s);
  EXPECT_EQ(comparison_time_limit({.steps = 5}), Nanoseconds::max());
  EXPECT_EQ(comparison_time_limit({.steps = 5, .duration = "3s"}), 3s);
}

TEST(ScheduleDeadlines, RoundingMakesNothingLate) {
  const TaskGraph graph{.tasks = {{.id = "a", .deadline = 0.3}}, .deadline = 0.3};
  const DeadlineCheck check = check_deadlines(graph, {{.end = 0.1 + 0.2}}, 0.3);
  EXPECT_EQ(check.slack, 0);
  EXPECT_TRUE(check.passes());
}

TEST(ScheduleDeadlines, AMissIsInfeasibleOnlyBelowTheLowerBound) {
  const TaskGraph graph{.tasks = {{.id = "a"}}, .deadline = 7};
  const DeadlineCheck check = check_deadlines(graph, {{.end = 9}}, 7);
  EXPECT_EQ(check.slack, -2);
  EXPECT_FALSE(check.passes());
  EXPECT_FALSE(check.is_infeasible);
  EXPECT_TRUE(check_deadlines(graph, {{.end = 9}}, 8).is_infeasible);
}

TEST(ScheduleDeadlines, ASplitTaskEndsWithItsLastPart) {
  const TaskGraph graph{.tasks = {{.id = "a", .deadline = 4}}};
  const DeadlineCheck check = check_deadlines(graph, {{.end = 5}, {.processor = 1, .end = 3}}, 3);
  ASSERT_EQ(check.late_tasks.size(), 1U);
  EXPECT_EQ(check.late_tasks[0].end, 5);
  EXPECT_FALSE(check.passes());
}

TEST(ScheduleDeadlines, AreReadInTheGraphsUnit) {
  EXPECT_EQ(read_deadline("9500us", {.unit = "ms"}), 9.5);
  EXPECT_EQ(read_deadline("12", {.unit = "cycles"}), 12);
  EXPECT_THAT([] { read_deadline("1ms", {.unit = "cycles"}); }, fails_with("plain number"));
}

TEST(RewriteCheck, OnlyLaunchesAreFitForRealTime) {
  rewriting::Output file{.steps = {{.calls = {{.kind = "launch"}}}}};
  EXPECT_TRUE(is_fit_for_real_time(file));
  file.steps.push_back({.calls = {{.kind = "launch"}, {.kind = "copy"}}});
  EXPECT_FALSE(is_fit_for_real_time(file));
}

}  // namespace
}  // namespace tactus::workflows
