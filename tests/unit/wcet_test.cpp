#include <gmock/gmock.h>

#include "tests/unit/dependent_series.hpp"

namespace tactus::wcet {
namespace {

using Shape = TailModel::Shape;
using testing::HasSubstr;

std::vector<double> drawn(Family family, Parameters truth, std::size_t count, std::uint64_t seed) {
  const KnownTail tail{"", [=](double p) { return truth.value_at(variate_for(family, p)); }};
  return tail.sample(count, seed);
}

std::vector<double> exponential(std::size_t count = 10000) {
  return drawn(Family::peaks, {100, 5, 0}, count, 7);
}

std::string causes(const Analysis& analysis) {
  std::string all;
  for (const Problem& problem : analysis.problems) {
    all += problem.cause;
  }
  EXPECT_EQ(analysis.bounds.empty(), !all.empty());
  return all;
}

TEST(TailModel, RecoversShapesOnBothSidesOfZeroAndNextToIt) {
  for (const Family family : {Family::peaks, Family::maxima}) {
    for (const double shape : {-0.4, -0.02, -1e-13, 0.0, 1e-13, 0.02, 0.4}) {
      std::vector<double> values = drawn(family, {1e6, 3, shape}, 20000, 3);
      std::ranges::sort(values);
      const Parameters fit = TailModel(family, values, Shape::free, 1e6).best();
      EXPECT_NEAR(fit.shape, shape, 0.015);
      EXPECT_NEAR(fit.scale, 3, 0.1);
      EXPECT_NEAR(fit.location, 1e6, 0.1);
    }
  }
}

TEST(TailModel, IntervalsHoldTheTruthAsOftenAsTheySay) {
  for (const Family family : {Family::peaks, Family::maxima}) {
    const Parameters truth{10, 2, 0.1};
    int held = 0;
    for (unsigned trial = 0; trial < 200; ++trial) {
      std::vector<double> values = drawn(family, truth, 100, trial);
      std::ranges::sort(values);
      const Interval interval =
          TailModel(family, values, Shape::free, 10)
              .interval([](const Parameters& fit) { return fit.value_at(6); }, 1.96);
      held += interval.lower < truth.value_at(6) && truth.value_at(6) < interval.upper ? 1 : 0;
    }
    EXPECT_NEAR(held, 190, 8);
  }
}

// wcet_bench has more tails, samples and trials. Nothing here depends on time.
TEST(DefaultBound, CoversKnownTailsClosely) {
  for (const std::size_t index : {1, 3}) {
    const Coverage coverage = measure_coverage(known_tails()[index], 10000, 100);
    EXPECT_GE(coverage.covered, 0.95);
    EXPECT_LT(coverage.median_excess, 0.25);
  }
}

TEST(DefaultBound, CoversAHeavyTailThatFewSamplesDoNotShow) {
  const auto tails = known_tails();
  const auto heavy = std::ranges::find(tails, "Pareto(10, 5, 0.05)", &KnownTail::name);
  EXPECT_GE(measure_coverage(*heavy, 1000, 100).covered, 0.95);
}

TEST(DefaultBound, IsNeverBelowTheLargestSampleAndGrowsWithRarity) {
  const Analysis analysis = analyse(exponential(), {.probabilities = {0.9, 0.01, 1e-5, 1e-12}});
  ASSERT_EQ(causes(analysis), "");
  EXPECT_EQ(analysis.bounds.front().value, analysis.largest);
  EXPECT_TRUE(std::ranges::is_sorted(analysis.bounds, {}, &Bound::value));
}

TEST(NamedMethods, EstimateTheSameQuantileOfOneSample) {
  for (const Method method : {Method::pot, Method::cv, Method::gev, Method::gumbel}) {
    const Analysis analysis = analyse(exponential(100000), {method, {}, {1e-5}});
    ASSERT_EQ(causes(analysis), "");
    EXPECT_NEAR(analysis.bounds[0].value, 100 - 5 * std::log(1e-5), 4);
  }
}

/// A drift, a step and a widening: each of a value, by an amount at the end, at a time from 0 to 1.
constexpr std::array<double (*)(double, double, double), 3> changes{
    [](double value, double amount, double time) { return value + amount * time; },
    [](double value, double amount, double time) { return value + (time > 0.8 ? 2 * amount : 0); },
    [](double value, double amount, double time) {
      return 103.5 + (value - 103.5) * (1 + amount * time);
    }};

std::vector<double> changed(auto change, double amount) {
  std::vector<double> values = exponential();
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = change(values[index], amount, static_cast<double>(index) / 10000);
  }
  return values;
}

TEST(Refusal, DriftAStepAndAWideningAreSeenByEveryMethod) {
  for (const auto change : changes) {
    for (const Method method : {Method::pot, Method::cv, Method::gev, Method::gumbel}) {
      EXPECT_THAT(causes(analyse(changed(change, 1), {method})),
                  HasSubstr("not identically distributed"));
    }
    EXPECT_THAT(causes(analyse(changed(change, 5), {})), HasSubstr("not identically distributed"));
  }
}

TEST(DefaultBound, TakesASlightDriftOrStepAndCoversItsEnd) {
  for (const auto change : std::span(changes).first(2)) {
    const Analysis analysis = analyse(changed(change, 1), {.probabilities = {1e-6}});
    ASSERT_EQ(causes(analysis), "");
    EXPECT_GE(analysis.bounds[0].value, change(100 - 5 * std::log(1e-6), 1, 1));
  }
}

TEST(Refusal, ANamedMethodTakesCorrelatedSamplesOnlyInBlocks) {
  std::vector<double> values = exponential(50000);
  for (std::size_t index = 1; index < values.size(); ++index) {
    values[index] += 0.3 * (values[index - 1] - 105);
  }
  EXPECT_THAT(causes(analyse(values, {Method::pot})), HasSubstr("not independent"));
  EXPECT_EQ(causes(analyse(values, {Method::pot, 50})), "");
  EXPECT_EQ(causes(analyse(values, {})), "");
}

TEST(DefaultBound, CoversDependentSeries) {
  for (const KnownSeries& series : tuning_series()) {
    const SeriesCoverage coverage = measure_coverage(series, 20000, 20);
    EXPECT_GE(coverage.bounded, 0.8) << series.name;
    EXPECT_GE(coverage.covered, 0.95) << series.name;
    EXPECT_GE(coverage.empirically_covered, 0.95) << series.name;
  }
}

TEST(WarmUp, IsLeftOutOnlyAtTheStart) {
  std::vector<double> values = exponential();
  std::fill_n(values.begin() + 500, 4, 1000);
  EXPECT_EQ(analyse(values, {}).warm_up, 0);
  values = exponential();
  std::fill_n(values.begin(), 4, 1000);
  const Analysis analysis = analyse(values, {});
  EXPECT_EQ(causes(analysis), "");
  EXPECT_EQ(analysis.warm_up, 4);
  EXPECT_EQ(analysis.largest, 1000);
  EXPECT_EQ(analyse(values, {.finds_warm_up = false}).warm_up, 0);
}

TEST(Misses, IncludeStepsThatGaveUpEarly) {
  Samples samples{.values = exponential(), .cut_short = 3, .cut_short_places = {50, 51, 70}};
  const Empirical found = analyse(samples, {.deadline = 1000}).empirical;
  EXPECT_EQ(found.misses.value().count, 3);
  EXPECT_EQ(found.misses.value().longest_run, 2);
  EXPECT_GT(found.lowest_probability, 3 / 10000.0);
}

TEST(Misses, HaveALimitThatHoldsInTheWorstStretch) {
  std::vector<double> values(10000, 1);
  for (std::size_t index = 8000; index < values.size(); index += 50) {
    values[index] = 3;
  }
  EXPECT_GT(count_misses(Observed::of_series(values), 2, {}).rate_bound, 1 / 50.0);
}

TEST(Empirical, AsManySamplesAsItAsksForReachTheProbability) {
  const Request request{Method::empirical, {}, {1e-4}, true};
  int reached = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const KnownSeries series = tuning_series()[seed % 3];
    const Analysis first = analyse(series.sample(5000, seed), request);
    const auto needed = static_cast<std::size_t>(first.empirical.samples_needed.value());
    reached += analyse(series.sample(needed, 100 + seed), request).is_valid() ? 1 : 0;
  }
  EXPECT_GE(reached, 18);
}

TEST(Misses, AreThoseOfAPlainCount) {
  constexpr double deadline = 110;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const std::vector<double> values = tuning_series()[2].sample(300, seed);
    const auto misses_in = [&](std::size_t first, std::size_t steps) {
      return static_cast<std::size_t>(std::ranges::count_if(
          std::span(values).subspan(first, steps), [](double value) { return value > deadline; }));
    };
    const auto most_in = [&](std::size_t steps) {
      std::size_t most = 0;
      for (std::size_t first = 0; first + steps <= values.size(); ++first) {
        most = std::max(most, misses_in(first, steps));
      }
      return most;
    };
    const std::vector<std::size_t> windows{1, 7, 300};
    const DeadlineMisses misses = count_misses(Observed::of_series(values), deadline, windows);
    EXPECT_EQ(misses.count, misses_in(0, values.size()));
    EXPECT_GT(misses.rate_bound, misses.rate);
    const std::size_t run = misses.longest_run.value_or(0);
    EXPECT_EQ(most_in(run), run);
    EXPECT_LE(most_in(run + 1), run);
    ASSERT_EQ(misses.windows.size(), windows.size());
    for (const MissWindow& window : misses.windows) {
      EXPECT_EQ(window.most_misses, most_in(window.steps));
    }
  }
}

TEST(Refusal, NamesWhatElseIsWrong) {
  std::vector<double> spiked = exponential();
  spiked[5000] = 1e5;
  EXPECT_NE(causes(analyse(spiked, {})), "");
  EXPECT_THAT(causes(analyse(std::vector(1000, 5.0), {})), HasSubstr("only 1 different"));
  EXPECT_THAT(causes(analyse(exponential(20), {})), HasSubstr("there are 20 samples"));
  EXPECT_THAT(causes(analyse(drawn(Family::peaks, {1, 1, 0.9}, 10000, 1), {})),
              HasSubstr("too heavy"));
  EXPECT_THAT(causes(analyse(drawn(Family::peaks, {1, 1, 0.4}, 10000, 1), {Method::cv})),
              HasSubstr("does not follow"));
}

TEST(DefaultBound, BearsACoarseClock) {
  std::vector<double> values = exponential(50000);
  for (double& value : values) {
    value = std::floor(value);
  }
  const Analysis analysis = analyse(values, {.probabilities = {1e-9}});
  ASSERT_EQ(causes(analysis), "");
  EXPECT_NEAR(analysis.bounds[0].value / (100 - 5 * std::log(1e-9)), 1.12, 0.12);
}

TEST(DefaultBound, BearsAClockWhoseTickIsNoWholeNumber) {
  constexpr double tick = 1000 / 19.2;
  std::vector<double> values = exponential(50000);
  double start = 0;
  for (double& value : values) {
    const double end = start + std::floor(value * 40 / tick);
    value = std::floor(end * tick) - std::floor(start * tick);
    start = end;
  }
  const Analysis analysis = analyse(values, {.probabilities = {1e-9}});
  ASSERT_EQ(causes(analysis), "");
  EXPECT_NEAR(analysis.bounds[0].value / 40 / (100 - 5 * std::log(1e-9)), 1.12, 0.12);
}

}  // namespace
}  // namespace tactus::wcet
