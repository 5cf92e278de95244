#include "allocprobe/inference/shapes.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/arithmetic.hpp"
#include "core/model/allocator_model.hpp"

namespace tactus::allocprobe {
namespace {

/// Each charge must be the padded size plus one small overhead, rounded up to one multiple.
bool explains(const Tiling& tiling, const std::vector<ShapeCharge>& charges) {
  constexpr std::uint64_t largest_overhead = 64 * kib;
  std::uint64_t multiple = 0;
  std::uint64_t overhead = largest_overhead;
  for (const auto& [shape, bytes] : charges) {
    if (bytes < tiling.padded_bytes(shape)) {
      return false;
    }
    multiple = std::gcd(multiple, bytes);
    overhead = std::min(overhead, bytes - tiling.padded_bytes(shape));
  }
  return std::ranges::all_of(charges, [&](const ShapeCharge& charge) {
    return charge.bytes - tiling.padded_bytes(charge.shape) - overhead < multiple;
  });
}

}  // namespace

std::uint64_t Tiling::padded_bytes(device::Shape shape) const {
  return model::padded_bytes(
      {.row_multiple_bytes = row_bytes, .row_count_multiple = rows, .least_rows = least_rows},
      shape.row_bytes, shape.rows);
}

std::optional<device::Shape> Tiling::shape_for(std::uint64_t bytes) const {
  const std::uint64_t tile_bytes = row_bytes * rows;
  const std::uint64_t tiles = round_up(bytes, tile_bytes) / tile_bytes;
  const std::uint64_t most_across = largest.row_bytes / row_bytes;
  std::optional<device::Shape> smallest;
  for (std::uint64_t down = round_up(tiles, most_across) / most_across; down * rows <= largest.rows;
       ++down) {
    const device::Shape shape{round_up(tiles, down) / down * row_bytes, down * rows};
    if (!smallest || shape.bytes() < smallest->bytes()) {
      smallest = shape;
    }
    if (shape.bytes() == tiles * tile_bytes) {
      break;
    }
  }
  return smallest;
}

std::vector<Tiling> tilings_that_explain(const std::vector<ShapeCharge>& charges,
                                         const Tiling& finest) {
  constexpr std::uint64_t widest_tile = 16 * kib;
  constexpr std::uint64_t tallest_tile = 1024;
  std::vector<Tiling> tilings;
  for (std::uint64_t row_bytes = finest.row_bytes; row_bytes <= widest_tile; row_bytes *= 2) {
    for (std::uint64_t rows = 1; rows <= tallest_tile; rows *= 2) {
      const Tiling tiling{row_bytes, rows, finest.largest};
      if (explains(tiling, charges)) {
        tilings.push_back(tiling);
      }
    }
  }
  return tilings;
}

}  // namespace tactus::allocprobe
