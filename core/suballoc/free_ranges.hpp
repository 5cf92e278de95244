#pragma once

#include <map>

#include "core/base/node_recycler.hpp"
#include "core/suballoc/address.hpp"

namespace tactus {

/// Which ranges are free, for requests that name their own place.
class FreeRanges {
 public:
  /// Adds a free range, new or returned, and joins it with its neighbours.
  void give(Address start, std::uint64_t size);

  /// Takes exactly this range if all of it is free.
  bool take_at(Address start, std::uint64_t size);

 private:
  NodeRecycler nodes_;
  std::pmr::map<Address, Address> ends_by_start_{&nodes_};
};

}  // namespace tactus
