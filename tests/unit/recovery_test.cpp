// The probe against allocators drawn at random, of which it sees only addresses and a counter.

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>

#include "allocprobe/probe.hpp"
#include "allocprobe/report/summary.hpp"
#include "core/base/arithmetic.hpp"
#include "core/model/allocator_model.hpp"
#include "tests/unit/simulated_target.hpp"

namespace tactus::allocprobe {
namespace {

using namespace model;

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed) {}

  Rules allocator() {
    Rules rules{.layout = Layout::pools};
    draw_sizes(rules);
    draw_classes(rules);
    merge_solitary_blocks(rules);
    draw_policies(rules);
    rules.lazy = one_in(2);
    rules.context_bytes = random_() % gib;
    return rules;
  }

 private:
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[random_() % values.size()];
  }

  bool one_in(std::uint64_t count) {
    return random_() % count == 0;
  }

  void draw_sizes(Rules& rules) {
    rules.pool_bytes = (1 + random_() % 16) * 256 * kib;
    rules.granularity_bytes = one_of({16, 64, 128, 256, 512, 1024, 4096});
    rules.header_bytes = one_of({0, 0, 8, 16, 64});
    rules.alignment_bytes = std::gcd(rules.header_bytes, rules.granularity_bytes);
    rules.large_multiple_bytes = one_of({4 * kib, 64 * kib, 128 * kib, 2 * mib, rules.pool_bytes});
    rules.large_overhead_bytes = one_of({0, 0, 16, 40, 4096});
    const std::uint64_t largest_block = rules.pool_bytes / one_of({1, 1, 2, 4});
    rules.largest_pooled_bytes = largest_block - rules.header_bytes;
    if (!one_in(4) || rules.header_bytes >= rules.granularity_bytes) {
      return;
    }
    // Blocks of a few sizes only: two, or four, to each doubling.
    const std::uint64_t steps = one_of({2, 4});
    for (std::uint64_t block = rules.granularity_bytes; block < largest_block;
         block += std::max(std::bit_floor(block) / steps, rules.granularity_bytes)) {
      rules.block_sizes_bytes.push_back(block);
    }
    rules.block_sizes_bytes.push_back(largest_block);
  }

  void draw_classes(Rules& rules) {
    if (one_in(2)) {
      return;
    }
    const std::uint64_t ratio = one_of({4, 8, 32});
    for (std::uint64_t largest = (2 + random_() % 3) * block_bytes(rules, 1);
         largest < rules.largest_pooled_bytes / 3; largest *= ratio) {
      rules.size_classes_bytes.push_back(largest - rules.header_bytes);
    }
    rules.size_classes_bytes.push_back(rules.largest_pooled_bytes);
  }

  /// A block beside which nothing of its class fits acts just as one that fills the pool would,
  /// so from outside the two are one allocator. It is drawn in the form that the probe gives.
  static void merge_solitary_blocks(Rules& rules) {
    const Sizes& classes = rules.size_classes_bytes;
    const std::uint64_t smallest = classes.size() < 2 ? 1 : classes[classes.size() - 2] + 1;
    const std::uint64_t room = rules.pool_bytes - block_bytes(rules, smallest);
    const auto is_solitary = [room](std::uint64_t block) { return block > room; };
    if (std::erase_if(rules.block_sizes_bytes, is_solitary) > 0) {
      rules.block_sizes_bytes.push_back(rules.pool_bytes);
    }
  }

  void draw_policies(Rules& rules) {
    rules.fit = one_of({Fit::first, Fit::next, Fit::best, Fit::worst});
    if (rules.fit == Fit::best || rules.fit == Fit::worst) {
      rules.tie = one_of({Tie::lowest, Tie::oldest, Tie::newest});
    }
    rules.splitting = !one_in(4);
    rules.coalescing = !one_in(4);
    if (one_in(6)) {
      rules.pool_added = PoolAdded::when_newest_is_full;
    } else {
      // First fit over all pools at once is first fit in the oldest, and goes by that name.
      const PoolChoice together = rules.fit == Fit::first ? PoolChoice::oldest : PoolChoice::any;
      rules.pool_choice = one_of({together, PoolChoice::oldest, PoolChoice::newest,
                                  PoolChoice::fullest, PoolChoice::emptiest});
    }
    rules.pool_returned =
        one_of({PoolReturned::when_empty, PoolReturned::beyond_spares, PoolReturned::never});
    rules.spare_pools =
        rules.pool_returned == PoolReturned::beyond_spares ? one_of({1, 2, 6, 20}) : 0;
  }

  std::mt19937_64 random_;
};

/// The names of the properties that are wrong or unknown.
std::string faults(const Profile& found, const Rules& truth) {
  std::string text;
  for (const Property& property : properties()) {
    const bool is_unknown = found.finding(property) != nullptr && !found.knows(property);
    if (is_unknown || !property.agrees(found.rules, truth)) {
      text += std::string(property.name) + " is " + property.describe(truth) + "\n";
    }
  }
  return text;
}

constexpr std::uint64_t allocators = 240;

TEST(Recovery, EveryDrawnAllocatorIsRecoveredWholeAndPredictedExactly) {
  for (std::uint64_t seed = 0; seed < allocators; ++seed) {
    const Rules truth = Draw(seed).allocator();
    const Profile found = probe(simulate({.allocator = truth}), {.sequences = 3, .seed = seed});
    EXPECT_EQ(faults(found, truth), "") << "seed " << seed << "\n" << summarise(found);
    ASSERT_TRUE(found.validation.has_value()) << "seed " << seed;
    EXPECT_EQ(found.validation->max_error_bytes, 0) << "seed " << seed;
  }
}

TEST(Recovery, TheDrawsCoverEveryPolicyWithAndWithoutClasses) {
  std::set<std::tuple<Fit, bool, PoolReturned>> policies;
  std::set<std::pair<Fit, PoolChoice>> choices;
  std::set<std::uint64_t> pools;
  for (std::uint64_t seed = 0; seed < allocators; ++seed) {
    const Rules rules = Draw(seed).allocator();
    policies.emplace(rules.fit, rules.size_classes_bytes.empty(), rules.pool_returned);
    choices.emplace(rules.fit, rules.pool_choice);
    pools.insert(rules.pool_bytes);
  }
  EXPECT_EQ(policies.size(), 4 * 2 * 3);
  EXPECT_EQ(choices.size(), 4 * 5);
  EXPECT_EQ(*pools.begin(), 256 * kib);
  EXPECT_EQ(*pools.rbegin(), 4 * mib);
}

TEST(Recovery, OfAHeapThatIsBackedInChunks) {
  for (const Fit fit : {Fit::first, Fit::next, Fit::best, Fit::worst}) {
    const Rules truth{.layout = Layout::chunked_heap,
                      .granularity_bytes = 256,
                      .alignment_bytes = 256,
                      .pool_bytes = 32 * mib,
                      .large_multiple_bytes = 32 * mib,
                      .fit = fit};
    const Profile found = probe(simulate({.allocator = truth}), {.sequences = 3});
    EXPECT_EQ(faults(found, truth), "") << summarise(found);
    EXPECT_EQ(found.validation.value().max_error_bytes, 0);
  }
}

TEST(Recovery, OfAnAllocatorWithNoPools) {
  const Rules truth{.granularity_bytes = 64 * kib, .large_multiple_bytes = 64 * kib};
  Profile found = probe(simulate({.allocator = truth}), {.sequences = 3});
  // The simulator sets its mappings very far apart.
  found.rules.alignment_bytes = truth.alignment_bytes;
  EXPECT_EQ(faults(found, truth), "") << summarise(found);
  EXPECT_EQ(found.validation.value().max_error_bytes, 0);
}

}  // namespace
}  // namespace tactus::allocprobe
