// Churns a few pools at random, so that the allocator has to choose among many holes.

#include "allocprobe/experiments/experiments.hpp"
#include "allocprobe/inference/elimination.hpp"
#include "allocprobe/inference/sequences.hpp"
#include "core/base/arithmetic.hpp"

namespace tactus::allocprobe {
namespace {

using model::Rules;

struct SizeRange {
  std::uint64_t least = 1;
  std::uint64_t most = 1;
};

/// Sizes of one class, of which a pool holds a handful.
SizeRange choose_sizes(const Rules& rules) {
  const bool has_limit = rules.layout == model::Layout::pools;
  SizeRange range{1, has_limit ? rules.largest_pooled_bytes : rules.pool_bytes};
  for (const std::uint64_t largest : rules.size_classes_bytes) {
    if (largest >= std::min(rules.pool_bytes / 16, range.most)) {
      range.most = largest;
      break;
    }
    range.least = largest + 1;
  }
  range.most = std::min(range.most, rules.pool_bytes / 4);
  range.least = std::max(range.least, range.most / 16);
  return range;
}

/// Blocks that are small multiples of one size leave holes of equal sizes, which shows ties.
std::uint64_t draw_multiple(std::mt19937_64& random, const Rules& rules, SizeRange range) {
  constexpr std::uint64_t multiples = 4;
  const std::uint64_t unit = round_up(range.most / (multiples + 1), rules.granularity_bytes);
  const std::uint64_t block = (1 + random() % multiples) * unit;
  return std::clamp(block - std::min(block, rules.header_bytes), range.least, range.most);
}

void churn(Rig& rig, std::mt19937_64& random, const Rules& rules, bool in_multiples) {
  constexpr std::uint64_t pools_at_crest = 4;
  constexpr std::uint64_t most_at_crest = 400;
  constexpr std::uint64_t waves = 3;
  const SizeRange range = choose_sizes(rules);
  const std::uint64_t crest =
      std::min(pools_at_crest * rules.pool_bytes / (range.most / 2 + 1), most_at_crest);
  const std::uint64_t wave_length = 8 * crest;
  std::vector<std::uint64_t> live;
  for (std::uint64_t step = 0; step < waves * wave_length; ++step) {
    // The number of live blocks drifts up and down, so that pools also fall empty.
    const std::uint64_t aim = step % wave_length < wave_length * 2 / 3 ? crest : crest / 4;
    const std::uint64_t bytes = in_multiples ? draw_multiple(random, rules, range)
                                             : draw_size(random, range.least, range.most);
    if (live.empty() || (random() % (2 * aim) >= live.size() && rig.affords(bytes))) {
      live.push_back(rig.take(bytes).id);
      continue;
    }
    std::swap(live[random() % live.size()], live.back());
    rig.give_back(live.back());
    live.pop_back();
  }
}

}  // namespace

void find_policies(Rig& rig, Profile& profile) {
  constexpr int least_rounds = 2;
  constexpr int most_rounds = 10;
  std::mt19937_64 random(1);
  Elimination elimination(profile.rules);
  for (int round = 0; round < least_rounds || (round < most_rounds && elimination.is_open());
       ++round) {
    churn(rig, random, profile.rules, round % 2 == 0);
    const History history = rig.history();
    // First, because it may show that the history was disturbed.
    rig.renew();
    elimination.confront(history);
  }
  elimination.conclude(profile);
}

}  // namespace tactus::allocprobe
