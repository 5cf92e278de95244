#include "core/model/allocator_model.hpp"

#include <algorithm>
#include <bit>

#include "core/base/arithmetic.hpp"

namespace tactus::model {

std::uint64_t block_bytes(const Rules& rules, std::uint64_t request_bytes) {
  const std::uint64_t needed = std::max<std::uint64_t>(request_bytes, 1) + rules.header_bytes;
  const auto listed = std::ranges::lower_bound(rules.block_sizes_bytes, needed);
  return listed != rules.block_sizes_bytes.end() ? *listed
                                                 : round_up(needed, rules.granularity_bytes);
}

std::uint64_t mapping_bytes(const Rules& rules, std::uint64_t request_bytes) {
  return round_up(request_bytes + rules.large_overhead_bytes, rules.large_multiple_bytes);
}

std::uint64_t bytes_among_many(const Rules& rules, std::uint64_t request_bytes) {
  const std::uint64_t block = block_bytes(rules, request_bytes);
  if (rules.layout == Layout::chunked_heap) {
    return block;
  }
  if (rules.layout == Layout::mappings || request_bytes > rules.largest_pooled_bytes ||
      (rules.layout == Layout::pools && block > rules.pool_bytes)) {
    return mapping_bytes(rules, request_bytes);
  }
  return rules.layout == Layout::heap ? block : rules.pool_bytes / (rules.pool_bytes / block);
}

std::uint64_t bytes_alone(const Rules& rules, std::uint64_t request_bytes) {
  AllocatorModel allocator(rules);
  allocator.allocate(0, request_bytes);
  return allocator.real_bytes();
}

std::uint64_t padded_bytes(const Rules& rules, std::uint64_t row_bytes, std::uint64_t rows) {
  std::uint64_t multiple = rules.row_count_multiple;
  if (rules.least_rows != 0 && rows < multiple) {
    multiple = std::min(multiple, std::max(rules.least_rows, std::bit_ceil(rows)));
  }
  return round_up(row_bytes, rules.row_multiple_bytes) * round_up(rows, multiple);
}

AllocatorModel::AllocatorModel(Rules rules) : rules_(std::move(rules)) {
  switch (rules_.layout) {
    case Layout::mappings:
      break;
    case Layout::pools:
      while (stores_.size() < std::max<std::size_t>(rules_.size_classes_bytes.size(), 1)) {
        stores_.push_back(make_pools(rules_));
      }
      break;
    case Layout::chunked_heap:
      stores_.push_back(make_chunked_heap(rules_));
      break;
    case Layout::heap:
      stores_.push_back(make_heap(rules_));
      break;
  }
}

Store* AllocatorModel::store_for(std::uint64_t bytes) {
  if (stores_.empty()) {
    return nullptr;
  }
  const Sizes& classes = rules_.size_classes_bytes;
  const std::size_t index = std::ranges::lower_bound(classes, bytes) - classes.begin();
  return stores_[std::min(index, stores_.size() - 1)].get();
}

std::optional<Place> AllocatorModel::allocate(std::uint64_t id, std::uint64_t bytes) {
  release(id);
  requested_bytes_ += bytes;
  Store* const store = store_for(bytes);
  const auto block =
      store == nullptr ? std::nullopt : store->take(bytes, block_bytes(rules_, bytes));
  if (!block) {
    const Extent mapping{.bytes = mapping_bytes(rules_, bytes)};
    charges_[id] = {bytes, nullptr, mapping};
    mapped_bytes_ += mapping.bytes;
    return std::nullopt;
  }
  charges_[id] = {bytes, store, *block};
  block_bytes_ += block->bytes;
  return block->start;
}

void AllocatorModel::release(std::uint64_t id) {
  const auto found = charges_.find(id);
  if (found == charges_.end()) {
    return;
  }
  const Charge charge = found->second;
  charges_.erase(found);
  requested_bytes_ -= charge.requested_bytes;
  if (charge.store != nullptr) {
    block_bytes_ -= charge.block.bytes;
    charge.store->give_back(charge.block);
    return;
  }
  mapped_bytes_ -= charge.block.bytes;
  for (const auto& store : stores_) {
    store->note_freed_mapping(charge.block.bytes);
  }
}

std::uint64_t AllocatorModel::real_bytes() const {
  std::uint64_t total = mapped_bytes_;
  for (const auto& store : stores_) {
    total += store->held_bytes();
  }
  return total;
}

Holding AllocatorModel::holding() const {
  const std::uint64_t in_use = block_bytes_ + mapped_bytes_;
  return {requested_bytes_, in_use - requested_bytes_, real_bytes() - in_use};
}

}  // namespace tactus::model
