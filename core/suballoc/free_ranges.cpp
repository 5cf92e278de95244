#include "core/suballoc/free_ranges.hpp"

namespace tactus {

void FreeRanges::give(Address start, std::uint64_t size) {
  Address end = start + size;
  auto next = ends_by_start_.lower_bound(start);
  if (next != ends_by_start_.end() && next->first == end) {
    end = next->second;
    next = ends_by_start_.erase(next);
  }
  if (next != ends_by_start_.begin() && std::prev(next)->second == start) {
    std::prev(next)->second = end;
  } else {
    ends_by_start_.emplace_hint(next, start, end);
  }
}

bool FreeRanges::take_at(Address start, std::uint64_t size) {
  const auto next = ends_by_start_.upper_bound(start);
  if (next == ends_by_start_.begin() || start + size > std::prev(next)->second) {
    return false;
  }
  const auto hole = std::prev(next);
  if (start + size < hole->second) {
    ends_by_start_.emplace_hint(next, start + size, hole->second);
  }
  if (hole->first == start) {
    ends_by_start_.erase(hole);
  } else {
    hole->second = start;
  }
  return true;
}

}  // namespace tactus
