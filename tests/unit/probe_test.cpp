#include "allocprobe/probe.hpp"

#include <gmock/gmock.h>

#include <random>

#include "allocprobe/experiments/experiments.hpp"
#include "allocprobe/inference/elimination.hpp"
#include "allocprobe/inference/latency.hpp"
#include "allocprobe/report/comparison.hpp"
#include "allocprobe/report/summary.hpp"
#include "core/base/arithmetic.hpp"
#include "tests/unit/errors.hpp"
#include "tests/unit/simulated_target.hpp"

namespace tactus::allocprobe {
namespace {

using device::sim::DeviceSettings;
using model::Rules;
using testing::HasSubstr;

Options quick() {
  return {.sequences = 2};
}

TEST(Probe, WithoutACounterSaysWhatIsUnknownAndWhy) {
  const Profile profile = probe(simulate({.has_counter = false}), quick());
  EXPECT_TRUE(profile.knows(&Rules::granularity_bytes));
  EXPECT_EQ(profile.rules.granularity_bytes, 512);
  EXPECT_FALSE(profile.knows(&Rules::pool_bytes));
  EXPECT_FALSE(profile.can_predict());
  EXPECT_FALSE(profile.validation.has_value());
  EXPECT_THAT(summarise(profile), HasSubstr("no memory counter"));
}

TEST(Probe, FindsTheContextsCostWithACounterThatNeedsAContext) {
  DeviceSettings settings;
  settings.allocator.context_bytes = 90 * mib;
  Target target = simulate(settings);
  target.read_counters = [] { return device::Readings{}; };
  EXPECT_EQ(probe(target, quick()).rules.context_bytes, 90 * mib);
}

TEST(Probe, DoesNotSayNeverOfPoolsThatItSawOnlyAFewOf) {
  DeviceSettings settings;
  settings.allocator.pool_returned = model::PoolReturned::beyond_spares;
  settings.allocator.spare_pools = 20;
  const Profile profile = probe(simulate(settings), {.budget_bytes = 32 * mib, .sequences = 20});
  EXPECT_FALSE(profile.knows(&Rules::pool_returned));
  EXPECT_EQ(profile.validation.value().sequences, 20) << summarise(profile);
}

TEST(Probe, FindsHowImagesArePaddedWithoutTheirAddresses) {
  DeviceSettings settings;
  settings.allocator.row_multiple_bytes = 64;
  settings.allocator.row_count_multiple = 128;
  const Profile profile = probe(simulate(settings), {.kind = "image", .sequences = 5});
  EXPECT_EQ(profile.rules.row_multiple_bytes, 64);
  EXPECT_EQ(profile.rules.row_count_multiple, 128);
  EXPECT_TRUE(profile.rules.shares_pools);
  EXPECT_FALSE(profile.knows(&Rules::alignment_bytes));
  EXPECT_EQ(profile.validation.value().max_error_bytes, 0) << summarise(profile);
}

TEST(Probe, FindsThatShortImagesArePaddedLess) {
  for (const std::uint64_t least_rows : {1, 8, 32}) {
    DeviceSettings settings;
    settings.allocator.row_multiple_bytes = 64;
    settings.allocator.row_count_multiple = 128;
    settings.allocator.least_rows = least_rows;
    const Profile profile = probe(simulate(settings), {.kind = "image", .sequences = 5});
    EXPECT_EQ(profile.rules.least_rows, least_rows);
    EXPECT_EQ(profile.validation.value().max_error_bytes, 0) << summarise(profile);
  }
}

TEST(Probe, PredictsSlabsThoughTheirPoliciesCannotBeToldApart) {
  DeviceSettings settings;
  Rules& slabs = settings.allocator;
  for (std::uint64_t block = 512; block <= slabs.pool_bytes; block *= 2) {
    slabs.block_sizes_bytes.push_back(block);
  }
  slabs.size_classes_bytes = slabs.block_sizes_bytes;
  slabs.coalescing = false;
  slabs.tie = model::Tie::newest;
  const Profile profile = probe(simulate(settings), {.sequences = 5});
  EXPECT_THAT(summarise(profile), HasSubstr("do not tell these apart"));
  EXPECT_FALSE(profile.knows(&Rules::splitting));
  EXPECT_EQ(profile.validation.value().max_error_bytes, 0) << summarise(profile);
}

TEST(Probe, NamesNoPolicyWhenNoneExplainsTheAddresses) {
  Elimination elimination(device::sim::typical_rules());
  // This allocator fills its pool from the top down.
  elimination.confront({{false, 0, 512, gib, 2 * mib}, {false, 1, 512, gib - 512, 2 * mib}});
  Profile profile;
  elimination.conclude(profile);
  EXPECT_FALSE(profile.knows(&Rules::fit));
  EXPECT_THAT(profile.findings.at("fit").evidence, HasSubstr("none of"));
}

TEST(Probe, ValidationExposesAWrongProfile) {
  const Target target = simulate({});
  const Options options{.sequences = 10};
  Profile profile = probe(target, options);
  Rig rig(target, options);
  profile.rules.fit = model::Fit::worst;
  validate(rig, options, profile);
  EXPECT_GE(profile.validation.value().max_error_bytes, 2 * mib);
  EXPECT_LT(profile.validation->exact_peaks, 10);
}

TEST(Probe, KeepsToItsBudgetAndSaysWhatThatCost) {
  for (const std::uint64_t budget : {2 * mib, 5 * mib, 9 * mib, 16 * mib, 64 * mib}) {
    const DeviceSettings settings;
    const Profile profile = probe(simulate(settings), {.budget_bytes = budget, .sequences = 3});
    EXPECT_LE(settings.card->peak_bytes, budget);
    EXPECT_EQ(settings.card->used_bytes, 0);
    EXPECT_FALSE(profile.disturbed);
    EXPECT_EQ(profile.can_predict(), budget >= 9 * mib) << summarise(profile);
    if (profile.can_predict()) {
      EXPECT_EQ(profile.validation.value().max_error_bytes, 0);
    } else {
      EXPECT_THAT(summarise(profile), HasSubstr("raise --budget"));
    }
  }
}

TEST(Probe, RefusesABudgetOrAKindThatIsNotThere) {
  EXPECT_THAT([] { probe(simulate({}), {.budget_bytes = 100 * gib}); }, fails_with("is free"));
  EXPECT_THAT([] { probe(simulate({}), {.kind = "pinned"}); }, fails_with("it has: buffer, image"));
}

TEST(Probe, FreesEverythingWhenStopped) {
  for (const int allocations : {1, 30, 900, 2000}) {
    const DeviceSettings settings;
    int left = allocations;
    EXPECT_THROW(probe(simulate(settings), {.should_stop = [&] { return --left < 0; }}), Stopped);
    EXPECT_GT(settings.card->peak_bytes, 0);
    EXPECT_EQ(settings.card->used_bytes, 0);
  }
}

/// Another process that takes or frees a few MiB, about once in `period` readings of the counter.
DeviceSettings beside_a_neighbour(std::uint64_t seed, std::uint64_t period, int most_moves) {
  DeviceSettings settings;
  settings.allocator.context_bytes = 100 * mib;
  settings.card->foreign_bytes = [random = std::mt19937_64(seed), bytes = std::uint64_t{0}, period,
                                  most_moves]() mutable {
    if (most_moves > 0 && random() % period == 0) {
      --most_moves;
      bytes = random() % 8 * 2 * mib;
    }
    return bytes;
  };
  return settings;
}

TEST(Probe, GetsRoundANeighbourThatAllocatesNowAndThen) {
  const Profile quiet = probe(simulate(beside_a_neighbour(0, 1, 0)), quick());
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Profile profile = probe(simulate(beside_a_neighbour(seed, 4 << seed % 10, 4)), quick());
    EXPECT_FALSE(profile.disturbed) << seed;
    EXPECT_THAT(differences(quiet, profile), testing::IsEmpty()) << seed << summarise(profile);
    EXPECT_EQ(profile.validation.value().max_error_bytes, 0) << seed;
  }
}

TEST(Probe, SaysSoWhenANeighbourNeverRests) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Profile profile =
        probe(simulate(beside_a_neighbour(seed, 5 + 10 * seed, 1 << 30)), quick());
    EXPECT_TRUE(profile.disturbed) << seed;
    EXPECT_THAT(summarise(profile), HasSubstr("Another process"));
  }
}

TEST(Latency, IsSummarisedBySizeAndByWhetherMemoryMoved) {
  std::vector<Timing> timings{{Operation::free, true, 4 * kib + 1, Nanoseconds(7)}};
  for (int time = 200; time > 0; --time) {
    timings.push_back({Operation::allocate, false, 4 * kib, Nanoseconds(time)});
  }
  const std::vector<Latency> latencies = summarise_timings(timings);
  ASSERT_EQ(latencies.size(), 2);
  EXPECT_THAT(latencies[0],
              testing::FieldsAre("allocate", 1, 4 * kib, false, 200, Nanoseconds(1),
                                 Nanoseconds(100), Nanoseconds(198), Nanoseconds(200)));
  EXPECT_EQ(latencies[1].least_bytes, 4 * kib + 1);
  EXPECT_EQ(latencies[1].p99, Nanoseconds(7));
}

}  // namespace
}  // namespace tactus::allocprobe
