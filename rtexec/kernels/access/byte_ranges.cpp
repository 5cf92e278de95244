#include "rtexec/kernels/access/byte_ranges.hpp"

#include <algorithm>

namespace tactus::access {

void ByteRanges::add(ByteRange range) {
  if (range.first >= range.end) {
    return;
  }
  const auto first = std::ranges::lower_bound(ranges_, range.first, {}, &ByteRange::end);
  const auto after = std::ranges::upper_bound(ranges_, range.end, {}, &ByteRange::first);
  if (first != after) {
    range = {std::min(range.first, first->first), std::max(range.end, std::prev(after)->end)};
  }
  ranges_.insert(ranges_.erase(first, after), range);
}

void ByteRanges::add(const ByteRanges& others) {
  for (const ByteRange& range : others) {
    add(range);
  }
}

ByteRanges ByteRanges::without(const ByteRanges& others) const {
  ByteRanges rest;
  for (ByteRange range : ranges_) {
    for (auto cut = std::ranges::upper_bound(others.ranges_, range.first, {}, &ByteRange::end);
         cut != others.end() && cut->first < range.end; ++cut) {
      rest.add({range.first, cut->first});
      range.first = cut->end;
    }
    rest.add(range);
  }
  return rest;
}

ByteRanges ByteRanges::shared_with(const ByteRanges& others) const {
  return without(without(others));
}

std::uint64_t ByteRanges::bytes() const {
  std::uint64_t sum = 0;
  for (const ByteRange& range : ranges_) {
    sum += range.size();
  }
  return sum;
}

}  // namespace tactus::access
