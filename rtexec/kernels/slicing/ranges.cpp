#include "rtexec/kernels/slicing/ranges.hpp"

#include <algorithm>

namespace tactus::slicing {
namespace {

std::size_t largest_divisor(std::size_t number, std::size_t at_most) {
  std::size_t divisor = std::max<std::size_t>(1, std::min(number, at_most));
  while (number % divisor != 0) {
    --divisor;
  }
  return divisor;
}

}  // namespace

device::Range with_group_size(device::Range range, GroupLimits limits) {
  if (range.local[0] != 0) {
    std::fill(range.local.begin() + range.dimensions, range.local.end(), 1);
    return range;
  }
  std::size_t room = limits.most_items;
  if (range.items() == range.global[0]) {
    room = std::min(room, range.global[0] / limits.fewest_groups);
  }
  for (std::size_t axis = 0; axis < range.local.size(); ++axis) {
    range.local[axis] = largest_divisor(range.global[axis], room);
    room = limits.fills_other_axes ? room / range.local[axis] : 1;
  }
  return range;
}

device::Range range_of(const access::Launch& launch) {
  return {launch.dimensions, launch.global, launch.local, launch.offset};
}

device::Range range_of(device::Range whole, access::Slice slice) {
  const std::size_t group_items = whole.local.at(slice.axis);
  whole.offset.at(slice.axis) += slice.first * group_items;
  whole.global.at(slice.axis) = (slice.end - slice.first) * group_items;
  return whole;
}

std::vector<device::Range> cut_range(const device::Range& range, std::size_t parts) {
  const auto groups_along = [&](std::size_t axis) {
    return range.global.at(axis) / range.local.at(axis);
  };
  unsigned axis = 0;
  for (unsigned other = 1; other < range.dimensions; ++other) {
    axis = groups_along(other) >= groups_along(axis) ? other : axis;
  }
  const std::size_t groups = groups_along(axis);
  parts = std::clamp<std::size_t>(parts, 1, groups);
  std::vector<device::Range> ranges;
  ranges.reserve(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    ranges.push_back(range_of(range, {axis, groups * part / parts, groups * (part + 1) / parts}));
  }
  return ranges;
}

}  // namespace tactus::slicing
