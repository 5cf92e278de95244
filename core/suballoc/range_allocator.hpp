#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace tactus {

/// A block's number and an offset in it, as one number. Blocks lie so far apart that ranges of
/// two of them never touch.
using Address = std::uint64_t;

constexpr unsigned offset_bits = 42;
constexpr std::uint64_t largest_block_bytes = (std::uint64_t{1} << offset_bits) - 1;

constexpr Address make_address(std::uint64_t block, std::uint64_t offset) {
  return block << offset_bits | offset;
}

constexpr std::uint64_t block_of(Address address) {
  return address >> offset_bits;
}

constexpr std::uint64_t offset_of(Address address) {
  return address & largest_block_bytes;
}

/// Best-fit bookkeeping of free ranges. It never touches the memory that it hands out.
class RangeAllocator {
 public:
  /// Adds a free range, new or returned, and joins it with its neighbours.
  void give(Address start, std::uint64_t size);

  /// Takes exactly this range if all of it is free.
  bool take_at(Address start, std::uint64_t size);

  std::optional<Address> take(std::uint64_t size);

  /// Offers holes from the smallest that fits; `choose(start, end)` picks a place in one or not.
  template <typename Choose>
  std::optional<Address> take(std::uint64_t size, Choose choose) {
    for (auto hole = by_size_.lower_bound({size, 0}); hole != by_size_.end(); ++hole) {
      const auto [hole_size, start] = *hole;
      const std::optional<Address> place = choose(start, start + hole_size);
      if (place && take_at(*place, size)) {
        return place;
      }
    }
    return std::nullopt;
  }

 private:
  using Holes = std::map<Address, std::uint64_t>;

  void insert(Address start, std::uint64_t size);
  void erase(Holes::iterator hole);

  Holes by_start_;
  std::set<std::pair<std::uint64_t, Address>> by_size_;
};

}  // namespace tactus
