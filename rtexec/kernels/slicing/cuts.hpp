#pragma once

// Where to cut a row of work-groups. Each list starts at 0, ends at `groups` and never falls. Pure.

#include <optional>
#include <span>
#include <vector>

namespace tactus::slicing {

/// One part for each share. A part may be empty.
std::vector<std::size_t> cut_by_shares(std::size_t groups, std::span<const double> shares);

/// Chunks for devices that each take the next when they are free: a small one for each device,
/// which serves as a sample, and then shrinking ones, so that all finish together.
std::vector<std::size_t> cut_into_chunks(std::size_t groups, std::span<const double> shares);

/// A run of work-groups, and the device that runs it. One that has none goes to a free device.
struct Part {
  std::size_t first = 0;
  std::size_t end = 0;
  std::optional<std::size_t> device;
};

/// The runs between the cuts that are not empty. If they are `owned`, run N is device N's.
std::vector<Part> parts_between(std::span<const std::size_t> cuts, bool owned);

/// Takes small parts without an owner from both sides of each cut, so that a device which is ahead
/// can go on into its neighbour's share.
std::vector<Part> with_shared_edges(std::span<const Part> parts);

}  // namespace tactus::slicing
