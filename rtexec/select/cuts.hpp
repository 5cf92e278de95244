#pragma once

// Where to cut a row of work-groups. Each list starts at 0, ends at `groups` and never falls. Pure.

#include <span>
#include <vector>

namespace tactus::select {

/// For choosing a size of work-group. It is 1 at least.
std::size_t largest_divisor(std::size_t number, std::size_t at_most);

/// One part for each share. A part may be empty.
std::vector<std::size_t> cut_by_shares(std::size_t groups, std::span<const double> shares);

/// Chunks for devices that each take the next when they are free: a small one for each device,
/// which serves as a sample, and then shrinking ones, so that all finish together.
std::vector<std::size_t> cut_into_chunks(std::size_t groups, std::span<const double> shares);

}  // namespace tactus::select
