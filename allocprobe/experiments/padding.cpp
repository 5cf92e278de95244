#include <fmt/core.h>

#include "allocprobe/experiments/experiments.hpp"
#include "allocprobe/inference/sequences.hpp"
#include "core/base/arithmetic.hpp"

namespace tactus::allocprobe {
namespace {

/// Padding shows best in a shape that is very tall or very wide.
device::Shape draw_extreme_shape(std::mt19937_64& random, std::uint64_t bytes, bool is_tall,
                                 const device::MemoryOffer& offer) {
  // Some drivers pad an image of few rows less, and that is not what is being measured.
  constexpr std::uint64_t fewest_rows = 200;
  std::uint64_t rows = std::max(bytes / offer.largest.row_bytes + 1, fewest_rows);
  if (is_tall) {
    rows = offer.largest.rows / 2;
  }
  rows = std::min(draw_size(random, rows, 2 * rows), offer.largest.rows);
  const std::uint64_t row_bytes = draw_size(random, bytes, 2 * bytes) / rows;
  return {std::min(round_up(row_bytes + 1, offer.element_bytes), offer.largest.row_bytes), rows};
}

}  // namespace

void find_row_padding(Rig& rig, Profile& profile) {
  constexpr std::size_t least_shapes = 12;
  constexpr std::size_t most_shapes = 200;
  // The process's heap never forgets a freed mapping, so there they are small and are all kept.
  const std::uint64_t bytes =
      rig.shares_process_heap() ? 256 * kib : std::min(16 * mib, rig.room_bytes() / 8 + 1);
  const Tiling finest{.row_bytes = rig.offer().element_bytes, .largest = rig.offer().largest};
  std::mt19937_64 random(1);
  std::vector<ShapeCharge> charges;
  std::vector<Tiling> tilings;
  while (charges.size() < least_shapes || (tilings.size() > 1 && charges.size() < most_shapes)) {
    const device::Shape shape =
        draw_extreme_shape(random, bytes, charges.size() % 2 == 0, rig.offer());
    std::uint64_t charged = rig.take(shape).rise;
    if (rig.shares_process_heap()) {
      // The heap may have grown at the same time, for the driver's own records.
      charged = std::min(charged, rig.take(shape).rise);
      rig.keep();
    }
    rig.renew();
    charges.push_back({shape, charged});
    tilings = tilings_that_explain(charges, finest);
  }
  if (tilings.size() != 1) {
    throw Inconclusive{fmt::format("{} ways of padding explain the charges for {} large shapes",
                                   tilings.size(), charges.size())};
  }
  const std::string evidence =
      fmt::format("no other explains the charges for {} large shapes", charges.size());
  profile.establish(&model::Rules::row_multiple_bytes, tilings.front().row_bytes, evidence);
  profile.establish(&model::Rules::row_count_multiple, tilings.front().rows, evidence);
  rig.set_tiling(tilings.front());
}

}  // namespace tactus::allocprobe
