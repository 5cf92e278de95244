#include <gmock/gmock.h>

#include <random>

#include "rtexec/choice/chooser.hpp"
#include "rtexec/choice/history.hpp"
#include "rtexec/choice/slice_time.hpp"
#include "rtexec/kernels/access/byte_ranges.hpp"
#include "rtexec/kernels/access/span.hpp"
#include "rtexec/kernels/slicing/cuts.hpp"

namespace tactus::choice {
namespace {

using access::Span;
using slicing::cut_by_shares;
using slicing::cut_into_chunks;
using slicing::Part;
using slicing::parts_between;
using slicing::with_shared_edges;
using summary::Op;

/// As a device does it, on 8 bits. Nothing where that is undefined.
std::optional<int> on_a_device(Op op, int left, int right) {
  const int plain_left = left & 255;
  const int plain_right = right & 255;
  const bool divides = op >= Op::divide && op <= Op::remainder_unsigned;
  const bool shifts = op >= Op::shift_left && op <= Op::shift_right_unsigned;
  if ((divides && right == 0) || (shifts && plain_right > 7)) {
    return std::nullopt;
  }
  const int divisor = right == 0 ? 1 : right;
  const std::array results{left + right,
                           left - right,
                           left * right,
                           left / divisor,
                           plain_left / (divisor & 255),
                           left % divisor,
                           plain_left % (divisor & 255),
                           plain_left << (right & 7),
                           left >> (right & 7),
                           plain_left >> (right & 7),
                           left & right,
                           left | right,
                           left ^ right,
                           std::min(left, right),
                           std::max(left, right),
                           std::min(plain_left, plain_right),
                           std::max(plain_left, plain_right)};
  return static_cast<std::int8_t>(results.at(static_cast<int>(op) - static_cast<int>(Op::add)));
}

TEST(Span, HoldsEveryResultOfEveryOperation) {
  std::mt19937 random(1);
  const auto any_span = [&] {
    const int low = static_cast<int>(random() % 256) - 128;
    const int start = random() % 2 == 0 ? low : low / 16;
    return std::pair(start,
                     std::min<int>(127, start + static_cast<int>(random() % 3 * (random() % 12))));
  };
  for (int trial = 0; trial < 50'000; ++trial) {
    const auto op = static_cast<Op>(static_cast<int>(Op::add) + trial % 17);
    const auto [a, b] = any_span();
    const auto [c, d] = any_span();
    const Span span = access::apply(op, 8, {a, b}, {c, d});
    for (int left = a; left <= b; ++left) {
      for (int right = c; right <= d; ++right) {
        const auto result = on_a_device(op, left, right);
        ASSERT_TRUE(!result || span.holds({*result, *result}))
            << trial % 17 << ": " << left << ", " << right;
      }
    }
  }
}

TEST(ByteRanges, JoinAndCut) {
  access::ByteRanges ranges({10, 20});
  ranges.add({30, 40});
  ranges.add({20, 25});
  const access::ByteRanges middle({12, 35});
  using Range = access::ByteRange;
  EXPECT_EQ(ranges.bytes(), 25);
  EXPECT_EQ(*ranges.begin(), (Range{10, 25}));
  EXPECT_EQ(ranges.without(middle).bytes(), 7);
  EXPECT_EQ(ranges.shared_with(middle).bytes(), 18);
}

TEST(History, FitsALineAndSurvivesItsFile) {
  History history;
  EXPECT_FALSE(history.predict(1));
  for (const double size : {1e3, 1e5, 1e7}) {
    history.add(size, 1e-4 + size * 1e-9);
  }
  EXPECT_NEAR(*History::from_text(history.to_text()).predict(1e6), 1.1e-3, 1e-5);
  EXPECT_FALSE(History::from_text("tactus-history 2\n5 5\n").predict(1));
}

TEST(Cuts, ChunksCoverTheRangeAndShrink) {
  const std::array shares{1.0, 3.0};
  EXPECT_THAT(cut_by_shares(100, shares), testing::ElementsAre(0, 25, 100));
  const std::vector<std::size_t> cuts = cut_into_chunks(1000, shares);
  EXPECT_EQ(cuts.back(), 1000);
  EXPECT_GT(cuts[3] - cuts[2], 10 * (cuts.back() - cuts[cuts.size() - 2]));
}

TEST(Cuts, SharedEdgesLieAroundTheCutAndKeepEveryGroup) {
  const std::vector<std::size_t> cuts{0, 64, 67, 68};
  std::size_t next = 0;
  std::vector<std::size_t> owned;
  for (const Part& part : with_shared_edges(parts_between(cuts, true))) {
    EXPECT_EQ(std::exchange(next, part.end), part.first);
    if (part.device) {
      owned.push_back(part.end - part.first);
    }
  }
  EXPECT_EQ(next, 68);
  EXPECT_THAT(owned, testing::ElementsAre(48, 1, 1));
}

class Choosing : public testing::Test {
 protected:
  static Outcome outcome_of(std::size_t way, double seconds) {
    return {seconds, {way == 1 ? 0 : seconds, way == 0 ? 0 : seconds}};
  }

  /// How often each way is taken: the first device, the second, and both.
  std::array<int, 3> run(Policy policy, const std::array<double, 3>& real, int launches = 1000) {
    std::array<int, 3> counts{};
    for (int launch = 0; launch < launches; ++launch) {
      const std::size_t way = chooser.choose({policy, states, 1, predicted});
      chooser.record(way, 1, outcome_of(way, real.at(way)));
      ++counts.at(way);
    }
    return counts;
  }

  Chooser chooser{3};
  DeviceStates states{{{1, 10}, {1, 4}}};
  std::vector<std::optional<Outcome>> predicted{outcome_of(0, 0.01), outcome_of(1, 0.01),
                                                outcome_of(2, 0.005)};
};

TEST_F(Choosing, EachPolicyGoesByItsOwnMeasure) {
  for (const auto& [policy, way] :
       {std::pair{Policy::time, 2}, {Policy::energy, 1}, {Policy::edp, 2}}) {
    chooser = Chooser(3);
    EXPECT_GT(run(policy, {0.01, 0.01, 0.005}).at(way), 950);
  }
}

TEST_F(Choosing, MeasurementsOverruleAPredictionAndFollowAChange) {
  EXPECT_GT(run(Policy::time, {0.01, 0.02, 0.03})[0], 970);
  EXPECT_GT(run(Policy::time, {0.04, 0.02, 0.03}, 100)[1], 80);
}

TEST_F(Choosing, TheBestWayComesBackSoonAfterASlowSpellOfAnyLength) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const Policy policy = round % 2 == 0 ? Policy::edp : Policy::time;
    const double slowed = std::uniform_real_distribution(0.006, 0.015)(random);
    const int spell = std::uniform_int_distribution(3, 30)(random);
    chooser = Chooser(3);
    run(policy, {0.01, 0.01, 0.005}, std::uniform_int_distribution(20, 300)(random));
    run(policy, {0.01, 0.01, slowed}, spell);
    EXPECT_GT(run(policy, {0.01, 0.01, 0.005}, 200)[2], 120) << slowed << " for " << spell;
  }
}

TEST_F(Choosing, AWayThatStaysSlowIsTriedLessAndLess) {
  run(Policy::time, {0.01, 0.01, 0.005}, 100);
  EXPECT_LT(run(Policy::time, {0.01, 0.01, 0.012}, 1000)[2], 40);
  EXPECT_LE(run(Policy::time, {0.01, 0.01, 0.012}, 1000)[2], 12);
}

TEST_F(Choosing, AWayWhoseResultsAreSlowToFetchHasNeverBeenBetter) {
  predicted[1].reset();
  int moved = 0;
  for (int launch = 0; launch < 300; ++launch) {
    const std::size_t way = chooser.choose({Policy::time, states, 1, predicted});
    chooser.record(way, 1, *predicted[way]);
    chooser.charge(0.025);
    moved += way == 2 ? 1 : 0;
  }
  EXPECT_EQ(moved, 4);
}

TEST_F(Choosing, LoadMovesWorkBeforeItHasSlowedDown) {
  predicted[2].reset();
  EXPECT_EQ(run(Policy::load, {0.01, 0.01}, 20)[0], 20);
  states[0].load = 1;
  EXPECT_EQ(run(Policy::load, {0.01, 0.01}, 20)[1], 20);
}

std::vector<bool> those_with_compiling(const std::vector<SliceTime>& launch) {
  std::vector<bool> answers;
  answers.reserve(launch.size());
  for (const SliceTime& slice : launch) {
    answers.push_back(may_include_compiling(slice, launch));
  }
  return answers;
}

TEST(SliceTimes, OneThatWaitedForAnotherDevicesCompilationDoesNotCount) {
  // As PoCL runs two devices: the third slice takes 7 us, but ends only once the second has begun.
  std::vector<SliceTime> launch{{.queued = 0, .start = 30'000, .end = 36'000},
                                {.queued = 40'000, .start = 79'256'000, .end = 79'263'000},
                                {.queued = 50'000, .start = 56'000, .end = 79'260'000},
                                {.queued = 79'300'000, .start = 79'386'000, .end = 79'396'000}};
  EXPECT_THAT(those_with_compiling(launch), testing::Each(false));
  launch[1].is_cold = true;
  EXPECT_THAT(those_with_compiling(launch), testing::ElementsAre(false, true, true, false));
  // A GPU does not wait for the CPU's compiler.
  const int other_driver = 0;
  launch[2].driver = &other_driver;
  EXPECT_THAT(those_with_compiling(launch), testing::ElementsAre(false, true, false, false));
}

TEST(SliceTimes, AColdOneThatStartsAtOnceDelaysNoOther) {
  const std::vector<SliceTime> launch{
      {.queued = 0, .start = 20'000, .end = 9'000'000},
      {.queued = 100'000, .start = 400'000, .end = 9'400'000, .is_cold = true}};
  EXPECT_THAT(those_with_compiling(launch), testing::ElementsAre(false, true));
}

}  // namespace
}  // namespace tactus::choice
