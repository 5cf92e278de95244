#pragma once

#include <algorithm>
#include <vector>

#include "core/base/arithmetic.hpp"

namespace tactus::memtrace {

/// The upper of the two middle values of an even number, and zero of none.
template <typename Value>
Value median_of(std::vector<Value> values) {
  if (values.empty()) {
    return {};
  }
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Up to `most` of the numbers below `count`, spread evenly but in step with no short period.
inline std::vector<std::size_t> spread_sample(std::size_t count, std::size_t most) {
  const std::size_t size = std::min(count, most);
  std::vector<std::size_t> places;
  for (std::size_t part = 0; part < size; ++part) {
    const std::size_t first = part * count / size;
    const std::size_t width = (part + 1) * count / size - first;
    places.push_back(first + (part * golden_multiplier >> 32) % width);
  }
  return places;
}

}  // namespace tactus::memtrace
