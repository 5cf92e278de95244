#include "core/device/sim/allocator.hpp"

namespace tactus::device::sim {

std::uint64_t Allocator::allocate(std::uint64_t bytes) {
  if (bytes > settings_.pool_bytes) {
    const std::uint64_t size =
        round_up(bytes + settings_.large_overhead_bytes, settings_.large_multiple_bytes);
    return add_mapping(size, false, size);
  }
  const std::uint64_t size = round_up(bytes, settings_.granularity_bytes);
  for (auto& [base, mapping] : mappings_) {
    if (!mapping.pooled) {
      continue;
    }
    std::uint64_t candidate = base;
    for (const auto& [address, taken] : mapping.blocks) {
      if (address - candidate >= size) {
        break;
      }
      candidate = address + taken;
    }
    if (candidate + size <= base + mapping.size) {
      mapping.blocks[candidate] = size;
      return candidate;
    }
  }
  return add_mapping(settings_.pool_bytes, true, size);
}

void Allocator::release(std::uint64_t address) {
  const auto mapping = std::prev(mappings_.upper_bound(address));
  mapping->second.blocks.erase(address);
  if (mapping->second.blocks.empty()) {
    mappings_.erase(mapping);
  }
}

std::uint64_t Allocator::used_bytes() const {
  std::uint64_t total = 0;
  for (const auto& [base, mapping] : mappings_) {
    total += mapping.size;
  }
  return total;
}

std::uint64_t Allocator::add_mapping(std::uint64_t size, bool pooled, std::uint64_t first_block) {
  const std::uint64_t base = next_address_;
  next_address_ += round_up(size, gib);
  mappings_[base] = {size, pooled, {{base, first_block}}};
  return base;
}

}  // namespace tactus::device::sim
