#pragma once

#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {

/// Some items that no other is ever live with. Their times are **sections**: the moments just
/// before an item leaves and after one has come, each set of live items counted once. So a loop
/// has as many sections as one of its iterations.
struct Part {
  /// In the order of their first sections.
  std::vector<Item> items;
  /// Each item's place in the whole problem.
  std::vector<std::size_t> origins;
  std::size_t sections = 0;
};

/// A place for each item of a part.
struct Layout {
  Layout(const Part& part, std::vector<std::uint64_t> places);

  std::vector<std::uint64_t> offsets;
  /// The end of the highest item.
  std::uint64_t top = 0;
};

/// Items that take no room or are never live are in no part.
std::vector<Part> fold_into_parts(std::span<const Item> items);

}  // namespace tactus::optimizer
