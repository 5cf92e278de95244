#include "core/formats/allocator_model.hpp"

#include "core/base/arithmetic.hpp"

namespace tactus {

AllocatorModel::AllocatorModel(const Profile& profile)
    : granularity_bytes_(profile.granularity_bytes.value_or(1)),
      pool_bytes_(profile.pool_bytes.value_or(granularity_bytes_)),
      large_multiple_bytes_(profile.large_multiple_bytes.value_or(granularity_bytes_)),
      large_overhead_bytes_(profile.large_overhead_bytes.value_or(0)),
      fixed_pools_(profile.fixed_pools.value_or(false)) {}

bool AllocatorModel::can_predict(const Profile& profile) {
  return profile.granularity_bytes && profile.pool_bytes && profile.large_multiple_bytes;
}

void AllocatorModel::allocate(std::uint64_t id, std::uint64_t bytes) {
  const std::uint64_t rounded = round_up(bytes, granularity_bytes_);
  Charge& charge = charges_[id];
  if (rounded > pool_bytes_) {
    charge = {Home::own_mapping, round_up(bytes + large_overhead_bytes_, large_multiple_bytes_)};
    mapped_bytes_ += charge.bytes;
  } else if (fixed_pools_) {
    charge = {Home::pool, rounded, take_from_pools(rounded)};
  } else {
    charge = {Home::heap, rounded};
    heap_bytes_ += rounded;
  }
}

Address AllocatorModel::take_from_pools(std::uint64_t bytes) {
  if (const auto address = pool_room_.take(bytes)) {
    return *address;
  }
  const Address pool = make_address(pools_made_++, 0);
  pool_room_.give(pool + bytes, pool_bytes_ - bytes);
  mapped_bytes_ += pool_bytes_;
  return pool;
}

void AllocatorModel::release(std::uint64_t id) {
  const auto found = charges_.find(id);
  if (found == charges_.end()) {
    return;
  }
  const Charge charge = found->second;
  charges_.erase(found);
  switch (charge.home) {
    case Home::own_mapping:
      mapped_bytes_ -= charge.bytes;
      break;
    case Home::heap:
      heap_bytes_ -= charge.bytes;
      break;
    case Home::pool:
      pool_room_.give(charge.address, charge.bytes);
      if (pool_room_.take_at(make_address(block_of(charge.address), 0), pool_bytes_)) {
        mapped_bytes_ -= pool_bytes_;
      }
      break;
  }
}

std::uint64_t AllocatorModel::real_bytes() const {
  return mapped_bytes_ + round_up(heap_bytes_, pool_bytes_);
}

}  // namespace tactus
