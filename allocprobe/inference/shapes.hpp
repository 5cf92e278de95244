#pragma once

#include "core/device/device.hpp"

namespace tactus::allocprobe {

/// How a kind of memory pads its rows. Experiments ask for whole tiles, so that they know to the
/// byte what the allocator behind is asked for.
struct Tiling {
  std::uint64_t row_bytes = 1;
  std::uint64_t rows = 1;
  device::Shape largest;
  /// As in model::Rules.
  std::uint64_t least_rows = 0;

  std::uint64_t padded_bytes(device::Shape shape) const;
  /// The smallest shape of whole tiles that holds that many bytes, if the device allows one.
  std::optional<device::Shape> shape_for(std::uint64_t bytes) const;
};

/// How far the counter rose for a shape so large that it had memory of its own.
struct ShapeCharge {
  device::Shape shape;
  std::uint64_t bytes = 0;
};

/// The tilings, in powers of two, with which one rounding rule explains every charge.
std::vector<Tiling> tilings_that_explain(const std::vector<ShapeCharge>& charges,
                                         const Tiling& finest);

}  // namespace tactus::allocprobe
