#pragma once

// A pool that is larger than a device's largest buffer comes in blocks. Block n has the offsets
// from n times `block_bytes`, and is only as long as its items make it.

#include "core/base/arithmetic.hpp"
#include "optimizer/plan/parts.hpp"

namespace tactus::optimizer {

/// The first offset from this one that is aligned, and at which the item lies within one block.
inline std::uint64_t next_legal_offset(const Item& item, std::uint64_t offset,
                                       std::uint64_t block_bytes) {
  if (item.alignment > 1) {
    offset = round_up(offset, item.alignment);
  }
  if (block_bytes == no_limit) {
    return offset;
  }
  const std::uint64_t left = block_bytes - offset % block_bytes;
  return item.size <= left ? offset : offset + left;
}

/// The lengths of the blocks, added up.
std::uint64_t memory_taken(std::span<const Item> items, std::span<const std::uint64_t> offsets,
                           std::uint64_t block_bytes);

/// Parts share the blocks, and waste least if each has its longest block first.
Layout with_longest_blocks_first(const Part& part, Layout layout, std::uint64_t block_bytes);

}  // namespace tactus::optimizer
