#pragma once

// The ranges of a launch's slices. Pure.

#include "core/device/device.hpp"
#include "rtexec/kernels/access/footprint.hpp"

namespace tactus::slicing {

struct GroupLimits {
  std::size_t most_items = 64;
  /// For a range that extends along its first axis only.
  std::size_t fewest_groups = 1;
  /// Whether a group that is still small may extend along the other axes.
  bool fills_other_axes = false;
};

/// The range with a size of work-group: its own, if it has one. Left to the drivers, each slice
/// could get another, so that group ids would not fit, and PoCL would compile anew for each.
device::Range with_group_size(device::Range range, GroupLimits limits);

device::Range range_of(const access::Launch& launch);

/// Of some work-groups of `whole`, which has a size of work-group.
device::Range range_of(device::Range whole, access::Slice slice);

/// Up to `parts` ranges that cover `range` once, cut between work-groups along its longest axis.
std::vector<device::Range> cut_range(const device::Range& range, std::size_t parts);

}  // namespace tactus::slicing
