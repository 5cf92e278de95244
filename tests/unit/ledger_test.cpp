#include "optimizer/pool/ledger.hpp"

#include <gtest/gtest.h>

namespace tactus::optimizer {
namespace {

TEST(Ledger, ARequestForWhichThePoolGrewIsAMissEvenIfItEndsInItsSlot) {
  const auto channel = std::make_unique<PoolChannel>();
  channel->settings.has_plan = true;
  Ledger ledger(*channel, nullptr);
  ledger.count_served({.is_foreseen = true}, true);
  EXPECT_EQ(channel->counters.misses, 1U);
  ledger.count_served({.is_foreseen = false}, false);
  EXPECT_EQ(channel->counters.misses, 2U);
  ledger.count_served({.is_foreseen = true}, false);
  EXPECT_EQ(channel->counters.hits, 1U);
}

}  // namespace
}  // namespace tactus::optimizer
