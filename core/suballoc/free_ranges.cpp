#include "core/suballoc/free_ranges.hpp"

namespace tactus {

void FreeRanges::give(Address start, std::uint64_t size) {
  Address end = start + size;
  auto next = ends_by_start_.lower_bound(start);
  if (next != ends_by_start_.end() && next->first == end) {
    end = next->second;
    next = remove_hole(next);
  }
  if (next != ends_by_start_.begin() && std::prev(next)->second == start) {
    move_end(std::prev(next), end);
  } else {
    add_hole(next, start, end);
  }
}

bool FreeRanges::take_at(Address start, std::uint64_t size) {
  const auto next = ends_by_start_.upper_bound(start);
  if (next == ends_by_start_.begin() || start + size > std::prev(next)->second) {
    return false;
  }
  const auto hole = std::prev(next);
  const Address end = hole->second;
  // Shrunk first, so that a failure loses room and never gives any out twice.
  if (hole->first == start) {
    remove_hole(hole);
  } else {
    move_end(hole, start);
  }
  if (start + size < end) {
    add_hole(next, start + size, end);
  }
  return true;
}

Address FreeRanges::start_of_hole_before(Address end) const {
  const auto next = ends_by_start_.lower_bound(end);
  const bool is_free = next != ends_by_start_.begin() && std::prev(next)->second == end;
  return is_free ? std::prev(next)->first : end;
}

void FreeRanges::index_by_size() {
  if (!is_indexed_) {
    is_indexed_ = true;
    for (const auto& [start, end] : ends_by_start_) {
      by_size_.emplace(end - start, start);
    }
  }
}

void FreeRanges::add_hole(Holes::const_iterator next, Address start, Address end) {
  ends_by_start_.emplace_hint(next, start, end);
  if (is_indexed_) {
    by_size_.emplace(end - start, start);
  }
}

FreeRanges::Holes::iterator FreeRanges::remove_hole(Holes::const_iterator hole) {
  by_size_.erase({hole->second - hole->first, hole->first});
  return ends_by_start_.erase(hole);
}

void FreeRanges::move_end(Holes::iterator hole, Address end) {
  by_size_.erase({hole->second - hole->first, hole->first});
  hole->second = end;
  if (is_indexed_) {
    by_size_.emplace(end - hole->first, hole->first);
  }
}

}  // namespace tactus
