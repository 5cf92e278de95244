#include "rtexec/wcet/censoring.hpp"

#include <gmock/gmock.h>

#include "tests/unit/known_tails.hpp"

namespace tactus::wcet {
namespace {

const KnownTail wide_tail{"", [](double p) { return 100 - 40 * std::log(p); }};

/// Samples above the cap become the cap and a lateness, which is given a uniform number.
std::vector<double> capped(double share, std::uint64_t seed, const auto& lateness) {
  Uniform uniform(seed + 100);
  const double cap = wide_tail.level(share);
  std::vector<double> values = wide_tail.sample(20000, seed);
  for (double& value : values) {
    value = value > cap ? cap + lateness(uniform()) : value;
  }
  return values;
}

std::optional<PileUp> pile_in(std::vector<double> values, double clock_step = 0) {
  for (double& value : values) {
    value = clock_step > 0 ? std::floor(value / clock_step) * clock_step : value;
  }
  std::ranges::sort(values);
  return find_censoring(values);
}

TEST(Censoring, EveryMethodRefusesClampedSamplesByName) {
  std::vector<double> values = wide_tail.sample(20000, 1);
  for (double& value : values) {
    value = std::min(value, 200.0);
  }
  const std::string cause = "censored: " + std::to_string(std::ranges::count(values, 200.0));
  for (const Method method :
       {Method::automatic, Method::pot, Method::cv, Method::gev, Method::gumbel}) {
    const Analysis analysis = analyse(values, {method, {}, {1e-9}});
    EXPECT_TRUE(analysis.bounds.empty());
    ASSERT_EQ(analysis.problems.size(), 1);
    EXPECT_THAT(analysis.problems[0].cause,
                testing::AllOf(testing::HasSubstr(cause), testing::HasSubstr("pile up at 200,")));
  }
}

TEST(Censoring, IsFoundAtAnyShareWithJitterLatenessOrRounding) {
  const std::vector<std::function<double(double)>> latenesses{
      [](double) { return 0; }, [](double p) { return -0.05 * std::log(p); },
      [](double p) { return 0.2 * normal_level(p); },
      [](double p) { return p < 0.1 ? 100 * p : 0; }};
  std::uint64_t seed = 0;
  for (const double share : {0.003, 0.01, 0.08, 0.3, 0.6}) {
    for (const auto& lateness : latenesses) {
      for (const double clock_step : {0.0, 0.001, 0.1}) {
        SCOPED_TRACE(++seed);
        const PileUp pile = pile_in(capped(share, seed, lateness), clock_step).value_or(PileUp{});
        EXPECT_NEAR(pile.value, wide_tail.level(share), 0.5);
        EXPECT_NEAR(static_cast<double>(pile.count) / 20000 / share, 1, 0.35);
      }
    }
    EXPECT_TRUE(pile_in(capped(share, seed, latenesses[0]), 1)) << share;
  }
}

TEST(Censoring, ATimeOutFarAboveTheRestIsFound) {
  std::vector<double> values = wide_tail.sample(5000, 1);
  for (std::size_t index = 0; index < values.size(); index += 100) {
    values[index] = 10000 + values[index] / 40;
  }
  EXPECT_NEAR(pile_in(values).value_or(PileUp{}).value, 10003, 2);
}

TEST(Censoring, HonestSamplesAreLeftAloneOnAnyClock) {
  std::vector<KnownTail> tails = known_tails();
  const auto two_paths = [](double slow_share, double slow_scale) {
    return [=](double p) {
      return p < slow_share ? 200 - slow_scale * std::log(p / slow_share)
                            : 150 - 100 * (p - slow_share) / (1 - slow_share);
    };
  };
  tails.push_back({"rising to its end", [](double p) { return 100 + 20 * std::sqrt(1 - p); }});
  tails.push_back({"half normal", [](double p) { return 120 - 5 * normal_level((1 - p) / 2); }});
  tails.push_back({"a rare slow path", two_paths(0.1, 2)});
  tails.push_back({"a rare fast path", two_paths(0.95, 1)});
  std::uint64_t seed = 0;
  for (const KnownTail& tail : tails) {
    for (const std::size_t count : {120, 1000, 20000}) {
      const std::vector<double> values = tail.sample(count, ++seed);
      for (const double clock_step : {0.0, 0.001, 0.052, 1.0, 3.0}) {
        EXPECT_FALSE(pile_in(values, clock_step))
            << tail.name << ", " << count << ", " << clock_step;
      }
    }
  }
}

}  // namespace
}  // namespace tactus::wcet
