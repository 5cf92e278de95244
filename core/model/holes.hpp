#pragma once

#include <compare>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "core/model/rules.hpp"

namespace tactus::model {

/// A spot in a pool, heap or mapping. Regions are numbered in the order in which they are made.
struct Place {
  std::uint64_t region = 0;
  std::uint64_t offset = 0;

  auto operator<=>(const Place&) const = default;
};

struct Extent {
  Place start;
  std::uint64_t bytes = 0;

  Place end() const {
    return {start.region, start.offset + bytes};
  }
};

/// Free extents, and the choice among them by the rules' fit policy.
class Holes {
 public:
  explicit Holes(const Rules& rules);

  /// Returns the hole that the extent has become part of.
  Extent add(Extent extent);
  void remove(Place start);
  void remove_region(std::uint64_t region);

  /// Searches one region, or all. Next fit starts at the hole that holds or follows `rover`.
  std::optional<Extent> choose(std::uint64_t bytes, Place rover,
                               std::optional<std::uint64_t> region = {}) const;

  using Filter = std::function<bool(const Extent&)>;
  /// The same among the holes that a filter admits, by a scan.
  std::optional<Extent> choose_among(const Filter& admits, std::uint64_t bytes, Place rover,
                                     std::optional<std::uint64_t> region = {}) const;

  /// Takes the front of a hole, and leaves the rest as a new one.
  Extent cut(Extent hole, std::uint64_t bytes);

 private:
  struct Hole {
    std::uint64_t bytes = 0;
    /// Of two holes of one size, the lower rank is taken.
    std::int64_t rank = 0;
  };

  void insert(Extent extent);
  std::optional<Extent> first_of_size(std::uint64_t least_bytes) const;

  Fit fit_;
  Tie tie_;
  bool coalescing_;
  std::int64_t holes_made_ = 0;
  std::map<Place, Hole> by_place_;
  std::set<std::tuple<std::uint64_t, std::int64_t, Place>> by_size_;
};

}  // namespace tactus::model
