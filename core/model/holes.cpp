#include "core/model/holes.hpp"

#include <algorithm>
#include <limits>

namespace tactus::model {

Holes::Holes(const Rules& rules)
    : fit_(rules.fit), tie_(rules.tie), coalescing_(rules.coalescing) {}

void Holes::insert(Extent extent) {
  ++holes_made_;
  Hole hole{.bytes = extent.bytes};
  if (tie_ != Tie::lowest) {
    hole.rank = tie_ == Tie::oldest ? holes_made_ : -holes_made_;
  }
  by_place_.emplace(extent.start, hole);
  by_size_.emplace(hole.bytes, hole.rank, extent.start);
}

Extent Holes::add(Extent extent) {
  if (coalescing_) {
    if (const auto after = by_place_.find(extent.end()); after != by_place_.end()) {
      extent.bytes += after->second.bytes;
      remove(after->first);
    }
    if (auto next = by_place_.lower_bound(extent.start); next != by_place_.begin()) {
      const Extent before{std::prev(next)->first, std::prev(next)->second.bytes};
      if (before.end() == extent.start) {
        extent = {before.start, before.bytes + extent.bytes};
        remove(before.start);
      }
    }
  }
  insert(extent);
  return extent;
}

void Holes::remove(Place start) {
  const auto hole = by_place_.find(start);
  by_size_.erase({hole->second.bytes, hole->second.rank, start});
  by_place_.erase(hole);
}

void Holes::remove_region(std::uint64_t region) {
  auto hole = by_place_.lower_bound({region, 0});
  while (hole != by_place_.end() && hole->first.region == region) {
    const Place start = hole->first;
    ++hole;
    remove(start);
  }
}

std::optional<Extent> Holes::first_of_size(std::uint64_t least_bytes) const {
  const auto hole =
      by_size_.lower_bound({least_bytes, std::numeric_limits<std::int64_t>::min(), Place{}});
  if (hole == by_size_.end()) {
    return std::nullopt;
  }
  return Extent{std::get<Place>(*hole), std::get<0>(*hole)};
}

std::optional<Extent> Holes::choose(std::uint64_t bytes, Place rover,
                                    std::optional<std::uint64_t> region) const {
  // Real drivers choose this way, and a long trace cannot afford a scan for each request.
  if (!region && fit_ == Fit::best) {
    return first_of_size(bytes);
  }
  return choose_among([](const Extent&) { return true; }, bytes, rover, region);
}

std::optional<Extent> Holes::choose_among(const Filter& admits, std::uint64_t bytes, Place rover,
                                          std::optional<std::uint64_t> region) const {
  using Preference = std::pair<std::int64_t, std::int64_t>;
  const auto preference_for = [&](const Extent& extent, std::int64_t rank) -> Preference {
    const auto size = static_cast<std::int64_t>(extent.bytes);
    if (fit_ == Fit::best || fit_ == Fit::worst) {
      return {fit_ == Fit::best ? size : -size, rank};
    }
    const bool after_wrapping = fit_ == Fit::next && extent.end() <= rover;
    return {after_wrapping ? 1 : 0, 0};
  };
  std::optional<Extent> chosen;
  Preference lowest;
  const auto end = region ? by_place_.lower_bound({*region + 1, 0}) : by_place_.end();
  for (auto hole = by_place_.lower_bound({region.value_or(0), 0}); hole != end; ++hole) {
    const Extent extent{hole->first, hole->second.bytes};
    const Preference preference = preference_for(extent, hole->second.rank);
    if (extent.bytes >= bytes && (!chosen || preference < lowest) && admits(extent)) {
      chosen = extent;
      lowest = preference;
    }
  }
  return chosen;
}

Extent Holes::cut(Extent hole, std::uint64_t bytes) {
  remove(hole.start);
  const Extent block{hole.start, bytes};
  if (bytes < hole.bytes) {
    insert({block.end(), hole.bytes - bytes});
  }
  return block;
}

}  // namespace tactus::model
