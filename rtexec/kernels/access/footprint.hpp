#pragma once

// The bytes that some work-groups of a launch may touch, and how much work a launch is. Pure.

#include <array>

#include "core/formats/kernel_summary.hpp"
#include "rtexec/kernels/access/byte_ranges.hpp"

namespace tactus::access {

struct Launch {
  unsigned dimensions = 1;
  /// Each local size divides its global one.
  std::array<std::size_t, 3> global{1, 1, 1};
  std::array<std::size_t, 3> local{1, 1, 1};
  std::array<std::size_t, 3> offset{};
  /// The bytes of each argument that is a value. An empty or missing one may have any value.
  std::vector<std::string> values;

  std::size_t groups(unsigned axis) const {
    return global[axis] / local[axis];
  }

  auto operator<=>(const Launch&) const = default;
};

/// The work-groups from `first` up to `end` along one axis, and all along the others.
struct Slice {
  unsigned axis = 0;
  std::size_t first = 0;
  std::size_t end = 0;
};

/// It may hold more than is touched, never less. What has no known end reaches far beyond any
/// buffer.
struct Footprint {
  ByteRanges reads;
  ByteRanges writes;
  /// Every write is of whole scalars of this many bytes. 0 if there is none.
  unsigned grain = 0;
};

/// One for each of the kernel's parameters.
std::vector<Footprint> footprints(const summary::Kernel& kernel, const Launch& launch, Slice slice);

/// An estimate of the whole launch's work, in additions. It is above 0.
double count_operations(const summary::Kernel& kernel, const Launch& launch);

}  // namespace tactus::access
