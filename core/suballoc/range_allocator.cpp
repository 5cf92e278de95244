#include "core/suballoc/range_allocator.hpp"

namespace tactus {

void RangeAllocator::give(Address start, std::uint64_t size) {
  const auto after = by_start_.find(start + size);
  if (after != by_start_.end()) {
    size += after->second;
    erase(after);
  }
  const auto next = by_start_.lower_bound(start);
  if (next != by_start_.begin()) {
    const auto before = std::prev(next);
    if (before->first + before->second == start) {
      start = before->first;
      size += before->second;
      erase(before);
    }
  }
  insert(start, size);
}

bool RangeAllocator::take_at(Address start, std::uint64_t size) {
  const auto next = by_start_.upper_bound(start);
  if (next == by_start_.begin()) {
    return false;
  }
  const auto hole = std::prev(next);
  const Address hole_start = hole->first;
  const Address hole_end = hole_start + hole->second;
  if (start + size > hole_end) {
    return false;
  }
  erase(hole);
  insert(hole_start, start - hole_start);
  insert(start + size, hole_end - start - size);
  return true;
}

std::optional<Address> RangeAllocator::take(std::uint64_t size) {
  return take(size, [](Address start, Address /*end*/) { return start; });
}

void RangeAllocator::insert(Address start, std::uint64_t size) {
  if (size > 0) {
    by_start_.emplace(start, size);
    by_size_.emplace(size, start);
  }
}

void RangeAllocator::erase(Holes::iterator hole) {
  by_size_.erase({hole->second, hole->first});
  by_start_.erase(hole);
}

}  // namespace tactus
