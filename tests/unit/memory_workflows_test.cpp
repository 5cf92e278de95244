#include <gmock/gmock.h>

#include <csignal>

#include "apps/workflows/optimizing/optimize.hpp"
#include "apps/workflows/probing/probe_policy.hpp"
#include "apps/workflows/reporting/gates.hpp"
#include "apps/workflows/running/run.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::workflows {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(ReportGates, ThePeakIsTheHigherOfRealAndRequested) {
  const memtrace::Usage usage{.peak_requested_bytes = 100, .peak_real_bytes = 128};
  EXPECT_THAT(failed_gates({.max_peak_bytes = 128}, usage, {}, false), IsEmpty());
  EXPECT_THAT(failed_gates({.max_peak_bytes = 127}, usage, {}, false),
              ElementsAre("the real peak of 128 B is 1 B over --max-peak"));
  const memtrace::Usage lazy{.peak_requested_bytes = 100, .peak_real_bytes = 64};
  EXPECT_THAT(failed_gates({.max_peak_bytes = 99}, lazy, {}, false),
              ElementsAre(HasSubstr("the requested peak of 100 B")));
}

TEST(ReportGates, OnlyTheNamedFindingsFail) {
  const std::vector<memtrace::Finding> findings{{.kind = memtrace::FindingKind::leak},
                                                {.kind = memtrace::FindingKind::idle},
                                                {.kind = memtrace::FindingKind::leak}};
  EXPECT_THAT(failed_gates({.fail_on = {"leak", "growth"}}, {}, findings, false),
              ElementsAre("--fail-on leak: 2 findings"));
  EXPECT_THAT([] { check_finding_names({"leak", "leaks"}); }, fails_with("called 'leaks'"));
}

TEST(ReportGates, AGateThatCannotSeeEverythingFails) {
  const memtrace::Usage incomplete{.lost_events = 1};
  EXPECT_THAT(failed_gates({}, incomplete, {}, true), IsEmpty());
  EXPECT_THAT(failed_gates({.fail_on = {"leak"}}, incomplete, {}, false),
              ElementsAre(HasSubstr("incomplete")));
  EXPECT_THAT(failed_gates({.max_peak_bytes = 1}, {}, {}, true), ElementsAre(HasSubstr("empty")));
  EXPECT_THAT(failed_gates({.fail_on = {"rounding-waste"}}, {}, {}, false),
              ElementsAre(HasSubstr("without a profile")));
}

TEST(Capacity, SaysWhatStoppedTheSearch) {
  const optimizer::PackOptions search{.capacity = 10};
  EXPECT_EQ(capacity_fit({}, {.height = 11}), CapacityFit::fits);
  EXPECT_EQ(capacity_fit(search, {.height = 10, .ran_out_of_time = true}), CapacityFit::fits);
  EXPECT_EQ(capacity_fit(search, {.height = 12, .lower_bound = 11, .ran_out_of_time = true}),
            CapacityFit::impossible);
  EXPECT_EQ(capacity_fit(search, {.height = 12, .lower_bound = 10, .ran_out_of_time = true}),
            CapacityFit::out_of_time);
  EXPECT_EQ(capacity_fit(search, {.height = 12}), CapacityFit::out_of_effort);
  EXPECT_EQ(capacity_fit({.capacity = 10, .effort = optimizer::no_limit}, {.height = 12}),
            CapacityFit::search_exhausted);
}

TEST(Capacity, GetsATimeLimitUnlessTheUserBoundsTheSearch) {
  EXPECT_TRUE(planner_options({}, "", "1KiB").search.deadline);
  EXPECT_FALSE(planner_options({.effort = 5}, "", "1KiB").search.deadline);
  EXPECT_FALSE(planner_options({}, "", "").search.deadline);
}

TEST(ProfileCache, AWorseProfileDoesNotReplaceABetterOne) {
  const Profile poor{.findings = {{"one", {.known = true}}, {"other", {.known = false}}}};
  Profile good{.findings = {{"one", {.known = true}}, {"other", {.known = true}}}};
  EXPECT_TRUE(should_cache(poor, std::nullopt));
  EXPECT_TRUE(should_cache(good, good));
  EXPECT_FALSE(should_cache(poor, good));
  good.disturbed = true;
  EXPECT_FALSE(should_cache(good, std::nullopt));
}

/// Of two runs each way, which all gave the same output.
Evaluation unchanged_evaluation() {
  const RunSeries runs{.outputs = {{0, 7}, {0, 7}}};
  return {.comparison = {runs, runs}, .has_output = true};
}

TEST(PlanSafety, AnOrdinaryPlanOnlyMustNotChangeTheOutput) {
  Evaluation evaluation = unchanged_evaluation();
  evaluation.has_output = false;
  EXPECT_TRUE(evaluation.is_plan_safe());
  evaluation.comparison.after.outputs[1][1] = 8;
  EXPECT_FALSE(evaluation.is_plan_safe());
  // An output that varies without the pool proves nothing, but the exit status still counts.
  evaluation.comparison.before.outputs[1][1] = 9;
  EXPECT_TRUE(evaluation.is_plan_safe());
  evaluation.comparison.after.outputs[0][0] = 1;
  EXPECT_FALSE(evaluation.is_plan_safe());
}

TEST(PlanSafety, APlanThatTrustsTheTraceMustBeConfirmed) {
  for (const Plan& plan :
       {Plan{.short_lifetimes = true}, Plan{.mirrored = {MirrorClass{}}, .zero_copy = true}}) {
    const auto is_safe_after = [&](auto change) {
      Evaluation evaluation = unchanged_evaluation();
      evaluation.plan = plan;
      change(evaluation);
      return evaluation.is_plan_safe();
    };
    EXPECT_TRUE(is_safe_after([](Evaluation& /*run*/) {}));
    EXPECT_FALSE(is_safe_after([](Evaluation& run) { run.has_output = false; }));
    EXPECT_FALSE(is_safe_after([](Evaluation& run) { run.pool.late_uses = 1; }));
    EXPECT_FALSE(is_safe_after([](Evaluation& run) { run.pool.mirrors_broken = 1; }));
    EXPECT_FALSE(is_safe_after([](Evaluation& run) { run.comparison.before.outputs[1][1] = 9; }));
  }
  EXPECT_FALSE(Evaluation{.plan = {.zero_copy = true}}.trusts_trace());
}

RunSeries series_taking(std::initializer_list<int> milliseconds) {
  RunSeries series;
  for (const int time : milliseconds) {
    series.timed_runs.push_back({.time = std::chrono::milliseconds(time)});
  }
  return series;
}

TEST(PoolGains, ATimeCountsOnlyIfEveryOneOfThreeRunsWins) {
  const RunSeries slow = series_taking({200, 210, 220});
  const RunSeries fast = series_taking({100, 110, 180});
  EXPECT_THAT((Comparison{slow, fast}.gains()), ElementsAre("time"));
  EXPECT_THAT((Comparison{fast, slow}.costs()), ElementsAre("time"));
  EXPECT_THAT((Comparison{slow, series_taking({100, 110, 181})}.gains()), IsEmpty());
  EXPECT_THAT((Comparison{slow, series_taking({100, 110})}.gains()), IsEmpty());
}

TEST(PooledRun, ZeroCopyNeedsBuffersThatThePlanNames) {
  std::vector<std::string> notes;
  const Progress progress{.notify = [&](std::string_view note) { notes.emplace_back(note); }};
  EXPECT_FALSE(adapt_plan({}, {.zero_copy = true}, progress).zero_copy);
  EXPECT_FALSE(adapt_plan({.mirrored = {MirrorClass{}}}, {}, progress).zero_copy);
  EXPECT_TRUE(adapt_plan({.mirrored = {MirrorClass{}}}, {.zero_copy = true}, progress).zero_copy);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("does nothing"), HasSubstr("still has slots")));
}

TEST(PooledRun, APlanThatTrustsTheTraceIsForOneDevice) {
  const RunOptions two{.multidevice = {.devices = {"cl:0", "cl:1"}}};
  EXPECT_NO_THROW(adapt_plan({}, two, {}));
  EXPECT_THAT([&] { adapt_plan({.short_lifetimes = true}, two, {}); }, fails_with("one device"));
  EXPECT_THAT([&] { adapt_plan({.zero_copy = true}, two, {}); }, fails_with("one device"));
}

TEST(PooledRun, ThePlanMustBeWithinTheLimit) {
  const Plan plan{.pools = {{.pool_bytes = 1024}}};
  EXPECT_EQ(pool_settings({.limit = "1KiB"}, plan).limit_bytes, 1024U);
  EXPECT_THAT([&] { pool_settings({.limit = "1023"}, plan); }, fails_with("above --limit"));
}

TEST(PooledRun, ADifferingSplitFailsOnlyAProgramThatSucceeded) {
  const auto channel = std::make_shared<MultiDeviceChannel>();
  RunResult result{.multidevice = MultiDeviceResult{channel}};
  EXPECT_EQ(result.exit_status().code, 0);
  channel->launches_differing = 1;
  EXPECT_EQ(result.exit_status().code, 1);
  result.program_status = {.code = 7};
  EXPECT_EQ(result.exit_status().code, 7);
  result.program_status = {.signal = SIGTERM};
  EXPECT_EQ(result.exit_status().signal, SIGTERM);
}

TEST(MultiDevice, VerifyingAloneSplitsEveryLaunch) {
  EXPECT_TRUE(always_splits({.verify_split = true}));
  EXPECT_FALSE(always_splits({.split = true, .verify_split = true}));
  const MultiDeviceOptions options{
      .devices = {"cl:0", "cl:1"}, .verify_split = true, .policy = "time"};
  EXPECT_THAT([&] { check_multidevice(options); }, fails_with("nothing for --policy"));
}

}  // namespace
}  // namespace tactus::workflows
