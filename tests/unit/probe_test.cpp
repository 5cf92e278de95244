#include "allocprobe/probe.hpp"

#include <gmock/gmock.h>

#include "allocprobe/experiments.hpp"
#include "allocprobe/inference.hpp"
#include "core/device/sim/device.hpp"

namespace tactus::allocprobe {
namespace {

using device::sim::AllocatorSettings;
using device::sim::make_device;

class Recovers : public testing::TestWithParam<AllocatorSettings> {};

TEST_P(Recovers, TheSimulatedAllocatorFromOutside) {
  const AllocatorSettings& truth = GetParam();
  const Profile profile = probe(*make_device({.allocator = truth}));
  EXPECT_EQ(profile.granularity_bytes, truth.granularity_bytes);
  EXPECT_EQ(profile.pool_bytes, truth.pool_bytes);
  EXPECT_EQ(profile.fixed_pools, true);
  EXPECT_EQ(profile.large_multiple_bytes, truth.large_multiple_bytes);
  EXPECT_EQ(profile.large_overhead_bytes, truth.large_overhead_bytes);
  EXPECT_EQ(profile.lazy, truth.lazy);
  EXPECT_TRUE(profile.validation.has_value());
}

INSTANTIATE_TEST_SUITE_P(Probe, Recovers,
                         testing::Values(AllocatorSettings{512, 2 * mib, 2 * mib, 0, true},
                                         AllocatorSettings{512, 2 * mib, 2 * mib, 0, false},
                                         AllocatorSettings{64, 256 * kib, 4 * kib, 16, true},
                                         AllocatorSettings{4096, mib, 64 * kib, 4096, false},
                                         AllocatorSettings{256, 4 * mib, 8 * mib, 0, true},
                                         AllocatorSettings{96, 768 * kib, 192 * kib, 40, true}));

TEST(Probe, WithoutACounterSaysWhatIsUnknownAndWhy) {
  const Profile profile = probe(*make_device({.has_counter = false}));
  EXPECT_EQ(profile.granularity_bytes, 512);
  EXPECT_EQ(profile.pool_bytes, std::nullopt);
  EXPECT_FALSE(profile.validation.has_value());
  EXPECT_THAT(summarise(profile), testing::HasSubstr("no memory counter"));
}

TEST(Probe, GivesNoMultipleWhenAChargeDoesNotFit) {
  Observations seen = observe(*make_device({}));
  seen.charges.at(3).when_used_bytes += 6 * mib;
  EXPECT_EQ(infer(seen).large_multiple_bytes, std::nullopt);
}

TEST(Probe, ValidationExposesAWrongProfile) {
  const auto device = make_device({});
  Profile profile = probe(*device);
  EXPECT_LE(validate(*device, profile, 2).max_error_bytes, 2 * mib);
  profile.large_multiple_bytes = 16 * mib;
  EXPECT_GE(validate(*device, profile, 2).max_error_bytes, 12 * mib);
}

}  // namespace
}  // namespace tactus::allocprobe
