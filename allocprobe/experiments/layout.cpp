#include <fmt/core.h>

#include "allocprobe/experiments/experiments.hpp"
#include "core/base/arithmetic.hpp"
#include "core/base/units.hpp"

namespace tactus::allocprobe {
namespace {

using model::Layout;
using model::PoolReturned;
using model::Rules;

/// Blocks of one size, taken until the counter has risen several times.
struct Pile {
  std::vector<Block> blocks;
  std::vector<std::uint64_t> rises;
};

bool each_raises_the_counter(Rig& rig, std::uint64_t bytes) {
  rig.take_until_rise(bytes);
  return rig.take(bytes).rise > 0;
}

Pile pile_up(Rig& rig, std::uint64_t bytes) {
  constexpr std::size_t least_rises = 2;
  constexpr std::size_t wanted_rises = 6;
  Pile pile;
  while (pile.rises.size() < least_rises ||
         (pile.rises.size() < wanted_rises && rig.affords(bytes))) {
    pile.blocks.push_back(rig.take(bytes));
    if (pile.blocks.back().rise > 0) {
      pile.rises.push_back(pile.blocks.back().rise);
    }
  }
  return pile;
}

/// Whether a block that needed new memory still followed its neighbour without a gap.
bool blocks_cross_steps(const Pile& pile, std::uint64_t step_bytes) {
  const std::vector<Block>& blocks = pile.blocks;
  for (std::size_t index = 2; index < blocks.size(); ++index) {
    if (blocks[index].rise > 0 && blocks[index].address) {
      const std::uint64_t stride = *blocks[index - 1].address - *blocks[index - 2].address;
      return *blocks[index].address - *blocks[index - 1].address == stride && stride > 0 &&
             step_bytes % stride != 0;
    }
  }
  return false;
}

void conclude_heap(const Pile& pile, std::uint64_t step_bytes, Profile& profile) {
  const auto [least, most] = std::ranges::minmax(pile.rises);
  const std::uint64_t request = pile.blocks.front().bytes;
  if (least < step_bytes / 2 || most > step_bytes + 2 * request) {
    throw Inconclusive{
        fmt::format("the counter rises by {} for small buffers, by {} to {} for others",
                    format_size(step_bytes), format_size(least), format_size(most))};
  }
  profile.establish(&Rules::layout, Layout::heap,
                    fmt::format("it grows by the request and a margin: by up to {} for {} buffers",
                                format_size(most), format_size(request)));
  profile.establish(&Rules::pool_bytes, step_bytes, "the heap's growth for the smallest buffers");
}

void find_retention(Rig& rig, const Pile& pile, Profile& profile) {
  for (const Block& block : pile.blocks) {
    rig.give_back(block.id);
  }
  const std::uint64_t kept = rig.held_bytes() / profile.rules.pool_bytes;
  const std::string evidence =
      fmt::format("{} of {} stayed when all their blocks were freed", kept, pile.rises.size());
  if (kept == 0) {
    profile.establish(&Rules::pool_returned, PoolReturned::when_empty, evidence);
  } else if (kept >= pile.rises.size()) {
    profile.establish(&Rules::pool_returned, PoolReturned::never, evidence);
  } else {
    profile.establish(&Rules::pool_returned, PoolReturned::beyond_spares, evidence);
    profile.establish(&Rules::spare_pools, kept, evidence);
  }
}

}  // namespace

void find_layout(Rig& rig, Profile& profile) {
  rig.fill_slack();
  const std::uint64_t step_bytes = rig.take_until_rise(rig.shares_process_heap() ? kib : 1).rise;
  if (rig.take(1).rise > 0) {
    profile.establish(
        &Rules::layout, Layout::mappings,
        fmt::format("even a second buffer of one byte takes {} more", format_size(step_bytes)));
    return;
  }
  // A fifth and a little never divides a pool, so that a pool's end leaves a gap.
  std::uint64_t bytes = step_bytes / 5 + 1;
  while (bytes > 4 && each_raises_the_counter(rig, bytes)) {
    bytes /= 4;
  }
  if (rig.shares_process_heap()) {
    rig.keep();
  }
  rig.renew();
  const Pile pile = pile_up(rig, bytes);
  if (std::ranges::count(pile.rises, step_bytes) != std::ssize(pile.rises)) {
    conclude_heap(pile, step_bytes, profile);
    rig.keep();
    return;
  }
  if (blocks_cross_steps(pile, step_bytes)) {
    profile.establish(&Rules::layout, Layout::chunked_heap,
                      "the counter rises in equal steps, and blocks lie across them");
  } else {
    profile.establish(&Rules::layout, Layout::pools,
                      "the counter rises in equal steps, and no block was seen to lie across two");
  }
  profile.establish(
      &Rules::pool_bytes, step_bytes,
      fmt::format("all {} steps of the counter, for the smallest and {} buffers alike",
                  pile.rises.size() + 1, format_size(pile.blocks.front().bytes)));
  find_retention(rig, pile, profile);
}

}  // namespace tactus::allocprobe
