#pragma once

#include <array>

#include "optimizer/plan/budget.hpp"
#include "optimizer/plan/parts.hpp"

namespace tactus::optimizer {

enum class Priority { size, area, width };
inline constexpr std::array<Priority, 3> all_priorities{Priority::size, Priority::area,
                                                        Priority::width};

/// One for each item.
std::vector<double> priorities_of(const Part& part, Priority priority);

/// As an allocator would, in the order of time, above all fixed items. It is quick, and seldom
/// good.
Layout pack_in_time_order(const Part& part, std::uint64_t block_bytes);

/// Puts each item, from the highest priority on, at the lowest offset that has room. A window
/// counts as the whole item. Gives nothing if that takes too long.
std::optional<Layout> pack_greedily(const Part& part, std::span<const double> priorities,
                                    std::uint64_t block_bytes, Budget& budget);

}  // namespace tactus::optimizer
