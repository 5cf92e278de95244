#include <gmock/gmock.h>

#include "rtexec/graphs/schedulers/pair_model.hpp"
#include "rtexec/graphs/schedulers/scheduler.hpp"
#include "rtexec/graphs/schedulers/validator.hpp"
#include "tactus/error.hpp"
#include "tests/unit/graph_families.hpp"

namespace tactus::schedule {
namespace {

using namespace families;
using testing::HasSubstr;

constexpr Search short_search{.time = std::chrono::milliseconds(5)};

double length_by(const TaskGraph& graph, Algorithm algorithm) {
  return makespan_of(make_schedule(graph, algorithm, short_search));
}

Shares using_only(Resource resource, double residency = 0.5) {
  Shares shares{.residency = residency};
  shares.used[resource] = 1;
  return shares;
}

TEST(Schedulers, KeepToTheBoundAndBestIsNeverLonger) {
  Dice dice(7);
  for (int round = 0; round < 40; ++round) {
    const std::array outlines{layered(30, 4, 2, dice), fft(4), gauss(5), cholesky(4)};
    TaskGraph graph =
        with_costs(outlines.at(round % 4),
                   {1 + dice.below(5), dice.between(0, 3), round % 3 * 0.5, round % 5 < 2}, dice);
    graph.processors[0].pairs = true;
    for (TaskGraph::Task& task : graph.tasks) {
      task.shares = using_only(static_cast<Resource>(dice.below(3)));
      std::ranges::fill(std::span(task.costs).first(dice.below(8) == 0 ? task.costs.size() : 0), 0);
    }
    const double best = length_by(graph, Algorithm::best);
    EXPECT_GE(best, lower_bound(graph) * (1 - 1e-9));
    for (const Algorithm other :
         {Algorithm::heft, Algorithm::cpop, Algorithm::peft, Algorithm::hdgeft}) {
      EXPECT_LE(best, length_by(graph, other));
    }
  }
}

TEST(Schedulers, HeftFillsAGap) {
  const TaskGraph graph{
      like_processors(2), {{"a", {99, 1}}, {"b", {5, 99}}, {"c", {3, 50}}}, {{0, 1, 3}}};
  EXPECT_EQ(length_by(graph, Algorithm::heft), 9);
}

TEST(Schedulers, HdgeftSplitsOverLikeProcessorsUnlessTransfersEatTheGain) {
  TaskGraph graph{like_processors(3), {{"a", {60, 60, 90}, 3}, {"b", {10, 10, 90}}}, {{0, 1, 5}}};
  EXPECT_EQ(length_by(graph, Algorithm::hdgeft), 30 + 5 + 10);
  graph.edges[0].cost = 40;
  EXPECT_EQ(length_by(graph, Algorithm::hdgeft), 70);
}

TEST(Schedulers, ACycleIsNamed) {
  const TaskGraph graph{like_processors(1),
                        {{"tail", {1}}, {"a", {1}}, {"b", {1}}, {"c", {1}}},
                        {{1, 2}, {2, 3}, {3, 1}, {3, 0}}};
  EXPECT_THAT([&] { make_schedule(graph, Algorithm::heft); },
              testing::ThrowsMessage<Error>(HasSubstr("c -> a -> b -> c")));
}

TEST(Pairs, GainOnlyWithOtherBottlenecksAndRoom) {
  const Solo memory{10, using_only(Resource::global)};
  EXPECT_EQ(predict_pair(memory, {8, using_only(Resource::fp64)}).both(), 10);
  EXPECT_EQ(predict_pair(memory, {8, using_only(Resource::global)}).both(), 18);
  EXPECT_EQ(predict_pair(memory, {8, using_only(Resource::fp64, 4)}).both(), 18);
}

TEST(Pairs, AreMadeUnlessOrderOrADeadlineForbids) {
  TaskGraph graph{{{"gpu", true}}, {{"a", {9}}, {"b", {8}}}};
  graph.tasks[0].shares = using_only(Resource::fp64);
  graph.tasks[1].shares = using_only(Resource::global);
  graph.tasks[0].shares->used[Resource::issue] = 0.1;
  graph.tasks[0].shares->used[Resource::cache] = 0.625;
  graph.tasks[1].shares->used[Resource::cache] = 0.5;
  EXPECT_DOUBLE_EQ(length_by(graph, Algorithm::heft), 10.6);
  graph.tasks[0].deadline = 10;
  EXPECT_EQ(length_by(graph, Algorithm::heft), 17);
  graph.tasks[0].deadline.reset();
  graph.edges.push_back({0, 1});
  EXPECT_EQ(length_by(graph, Algorithm::heft), 17);
}

TEST(Pairs, TheBestPairGivesWayToTwoGoodOnes) {
  TaskGraph graph{{{"gpu", true}}, {{"a", {10}}, {"b", {10}}, {"c", {9}}, {"d", {9}}}};
  graph.tasks[0].shares = using_only(Resource::fp64);
  graph.tasks[1].shares = using_only(Resource::global);
  graph.tasks[2].shares = using_only(Resource::integer);
  graph.tasks[3].shares = using_only(Resource::integer);
  EXPECT_EQ(length_by(graph, Algorithm::heft), 20);
}

TEST(ScheduleValidator, NamesEachFault) {
  const TaskGraph graph{
      like_processors(2), {{"a", {2, 3}, 2}, {"b", {2, 2}}, {"c", {1, 1}}}, {{0, 1, 1}}};
  const Placement a{0, 0, 0, 2};
  const Placement b{1, 1, 3, 5};
  const Placement c{2, 1, 0, 1};
  EXPECT_EQ(find_fault(graph, {a, b, c}), "");
  EXPECT_THAT(find_fault(graph, {a, b}), HasSubstr("'c' is not placed"));
  EXPECT_THAT(find_fault(graph, {a, {1, 1, 2, 4}, c}),
              HasSubstr("before it has the results of 'a'"));
  EXPECT_THAT(find_fault(graph, {a, b, {2, 0, 1, 2}}), HasSubstr("overlap"));
  EXPECT_THAT(find_fault(graph, {a, {1, 1, 3, 4}, c}), HasSubstr("too little time"));
  EXPECT_THAT(find_fault(graph, {a, b, c, {2, 0, 2, 3}}), HasSubstr("more parts"));
  EXPECT_THAT(find_fault(graph, {a, {0, 1, 1, 3}, b, c}), HasSubstr("like processors"));
  EXPECT_THAT(find_fault(graph, {a, b, {2, 1, 3, 5, 1}}), HasSubstr("cannot run beside"));
}

}  // namespace
}  // namespace tactus::schedule
