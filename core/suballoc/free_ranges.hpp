#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/base/node_recycler.hpp"
#include "core/suballoc/address.hpp"

namespace tactus {

/// Which ranges are free. A request names its own place, or takes the smallest hole that holds it.
class FreeRanges {
 public:
  /// Adds a free range, new or returned, and joins it with its neighbours.
  void give(Address start, std::uint64_t size);

  /// Takes exactly this range if all of it is free.
  bool take_at(Address start, std::uint64_t size);

  /// Offers the holes that are large enough, the smallest first, until `choose(start, end)` picks a
  /// place in one.
  template <typename Choose>
  std::optional<Address> take_where(std::uint64_t size, Choose choose) {
    index_by_size();
    for (auto hole = by_size_.lower_bound({size, 0}); hole != by_size_.end(); ++hole) {
      if (const std::optional<Address> place = choose(hole->second, hole->second + hole->first)) {
        take_at(*place, size);
        return place;
      }
    }
    return std::nullopt;
  }

  /// The start of the hole that ends there, or `end` if there is none.
  Address start_of_hole_before(Address end) const;

 private:
  using Holes = std::pmr::map<Address, Address>;

  void index_by_size();
  void add_hole(Holes::const_iterator next, Address start, Address end);
  Holes::iterator remove_hole(Holes::const_iterator hole);
  void move_end(Holes::iterator hole, Address end);

  NodeRecycler nodes_;
  Holes ends_by_start_{&nodes_};
  /// Sizes and starts. Requests that all name their places do not pay for it.
  std::pmr::set<std::pair<std::uint64_t, Address>> by_size_{&nodes_};
  bool is_indexed_ = false;
};

}  // namespace tactus
