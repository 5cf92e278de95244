#include "optimizer/plan/blocks.hpp"

#include <algorithm>
#include <numeric>

namespace tactus::optimizer {
namespace {

std::vector<std::uint64_t> block_lengths(std::span<const Item> items,
                                         std::span<const std::uint64_t> offsets,
                                         std::uint64_t block_bytes) {
  std::vector<std::uint64_t> lengths;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const std::size_t block = offsets[index] / block_bytes;
    lengths.resize(std::max(lengths.size(), block + 1));
    lengths[block] = std::max(lengths[block], offsets[index] % block_bytes + items[index].size);
  }
  return lengths;
}

}  // namespace

std::uint64_t memory_taken(std::span<const Item> items, std::span<const std::uint64_t> offsets,
                           std::uint64_t block_bytes) {
  const std::vector<std::uint64_t> lengths = block_lengths(items, offsets, block_bytes);
  return std::reduce(lengths.begin(), lengths.end());
}

Layout with_longest_blocks_first(const Part& part, Layout layout, std::uint64_t block_bytes) {
  if (layout.top <= block_bytes) {
    return layout;
  }
  const std::vector<std::uint64_t> lengths = block_lengths(part.items, layout.offsets, block_bytes);
  std::vector<std::size_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](auto block) { return lengths[block]; });
  std::vector<std::uint64_t> new_starts(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    new_starts[order[place]] = place * block_bytes;
  }
  for (std::uint64_t& offset : layout.offsets) {
    offset = new_starts[offset / block_bytes] + offset % block_bytes;
  }
  return {part, std::move(layout.offsets)};
}

}  // namespace tactus::optimizer
