#pragma once

#include <array>

#include "optimizer/plan/budget.hpp"
#include "optimizer/plan/parts.hpp"

namespace tactus::optimizer {

enum class Priority { size, area, width };
inline constexpr std::array<Priority, 3> all_priorities{Priority::size, Priority::area,
                                                        Priority::width};

double priority_of(const Item& item, Priority priority);

/// The first offset from this one at which `size` bytes cross no multiple of `block_bytes`.
constexpr std::uint64_t within_a_block(std::uint64_t offset, std::uint64_t size,
                                       std::uint64_t block_bytes) {
  if (block_bytes == no_limit) {
    return offset;
  }
  const std::uint64_t left = block_bytes - offset % block_bytes;
  return size <= left ? offset : offset + left;
}

/// As an allocator would, in the order of time. It is quick, and seldom good.
Packing pack_in_time_order(const Part& part, std::uint64_t block_bytes);

/// Puts each item, from the highest priority on, at the lowest offset that has room. Gives nothing
/// if that takes too long.
std::optional<Packing> pack_greedily(const Part& part, Priority priority, std::uint64_t block_bytes,
                                     Budget& budget);

}  // namespace tactus::optimizer
