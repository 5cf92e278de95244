#pragma once

#include <cstdint>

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

}  // namespace tactus
