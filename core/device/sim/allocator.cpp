#include "core/device/sim/allocator.hpp"

#include <algorithm>
#include <set>

#include "core/base/arithmetic.hpp"

namespace tactus::device::sim {
namespace {

using model::Fit;
using model::Layout;
using model::PoolChoice;
using model::PoolReturned;
using model::Tie;

/// Each pool, heap and mapping has this many addresses to itself.
constexpr std::uint64_t region_bytes = 64 * gib;

}  // namespace

std::uint64_t Allocator::Pool::used_bytes() const {
  std::uint64_t total = 0;
  for (const Segment& segment : segments) {
    total += segment.is_free ? 0 : segment.bytes;
  }
  return total;
}

bool Allocator::is_one_heap() const {
  return rules_.layout == Layout::chunked_heap;
}

std::uint64_t Allocator::new_address() {
  return ++regions_made_ * region_bytes;
}

std::uint64_t Allocator::block_bytes(std::uint64_t bytes) const {
  for (const std::uint64_t listed : rules_.block_sizes_bytes) {
    if (bytes + rules_.header_bytes <= listed) {
      return listed;
    }
  }
  return round_up(bytes + rules_.header_bytes, rules_.granularity_bytes);
}

std::vector<Allocator::Spot> Allocator::spots_in(Pool& pool, std::uint64_t bytes) const {
  std::vector<Spot> spots;
  for (std::size_t index = 0; index < pool.segments.size(); ++index) {
    if (pool.segments[index].is_free && pool.segments[index].bytes >= bytes) {
      spots.push_back({&pool, index});
    }
  }
  // A heap's endless top is the last resort.
  if (is_one_heap() && spots.size() > 1) {
    spots.pop_back();
    const auto lost_a_chunk = [&](const Spot& spot) {
      const std::uint64_t start = spot.segment().address % region_bytes;
      return (start + spot.segment().bytes) / rules_.pool_bytes * rules_.pool_bytes >=
             start + rules_.pool_bytes;
    };
    if (!std::ranges::all_of(spots, lost_a_chunk)) {
      std::erase_if(spots, lost_a_chunk);
    }
  }
  return spots;
}

std::vector<Allocator::Pool*> Allocator::pools_to_search(std::size_t size_class,
                                                         std::uint64_t bytes) {
  std::vector<Pool*> pools;
  for (Pool& pool : pools_) {
    if (pool.size_class == size_class) {
      pools.push_back(&pool);
    }
  }
  if (rules_.pool_added == model::PoolAdded::when_newest_is_full && !pools.empty()) {
    pools.erase(pools.begin(), pools.end() - 1);
  }
  std::erase_if(pools, [&](Pool* pool) { return spots_in(*pool, bytes).empty(); });
  if (pools.empty()) {
    return pools;
  }
  switch (rules_.pool_choice) {
    case PoolChoice::oldest:
      return {pools.front()};
    case PoolChoice::newest:
      return {pools.back()};
    case PoolChoice::fullest:
      return {*std::ranges::max_element(pools, {}, &Pool::used_bytes)};
    case PoolChoice::emptiest:
      return {*std::ranges::min_element(pools, {}, &Pool::used_bytes)};
    default:
      return pools;
  }
}

Allocator::Spot Allocator::pick(const std::vector<Spot>& spots, std::uint64_t rover) const {
  Spot chosen = spots.front();
  for (const Spot& spot : spots) {
    const Segment& candidate = spot.segment();
    const Segment& leader = chosen.segment();
    if (rules_.fit == Fit::first) {
      break;
    }
    if (rules_.fit == Fit::next) {
      if (candidate.address + candidate.bytes > rover) {
        return spot;
      }
    } else if (candidate.bytes != leader.bytes) {
      chosen = (candidate.bytes < leader.bytes) == (rules_.fit == Fit::best) ? spot : chosen;
    } else if (rules_.tie != Tie::lowest) {
      chosen =
          (candidate.freed_at < leader.freed_at) == (rules_.tie == Tie::oldest) ? spot : chosen;
    }
  }
  return chosen;
}

Allocator::Spot Allocator::find_spot(std::size_t size_class, std::uint64_t bytes) {
  const std::vector<Pool*> pools = pools_to_search(size_class, bytes);
  if (pools.empty()) {
    const std::uint64_t address = new_address();
    const Segment whole{address, is_one_heap() ? region_bytes : rules_.pool_bytes};
    return {&pools_.emplace_back(Pool{size_class, {whole}, address}), 0};
  }
  std::vector<Spot> spots;
  for (Pool* pool : pools) {
    std::ranges::copy(spots_in(*pool, bytes), std::back_inserter(spots));
  }
  const bool has_one_rover = rules_.pool_choice == PoolChoice::any &&
                             rules_.pool_added == model::PoolAdded::when_nothing_fits;
  return pick(spots, has_one_rover ? rover_of_class_[size_class] : pools.front()->rover);
}

std::uint64_t Allocator::allocate(std::uint64_t bytes) {
  const bool is_pooled = rules_.layout == Layout::pools && bytes <= rules_.largest_pooled_bytes;
  if (!is_pooled && !is_one_heap()) {
    const std::uint64_t address = new_address() + rules_.header_bytes;
    mappings_[address] = round_up(bytes + rules_.large_overhead_bytes, rules_.large_multiple_bytes);
    return address;
  }
  const auto size_class = static_cast<std::size_t>(std::ranges::count_if(
      rules_.size_classes_bytes, [bytes](std::uint64_t largest) { return largest < bytes; }));
  const std::uint64_t wanted = block_bytes(bytes);
  const Spot spot = find_spot(size_class, wanted);
  std::vector<Segment>& segments = spot.pool->segments;
  const Segment hole = spot.segment();
  if (hole.bytes > wanted && (rules_.splitting || spot.index + 1 == segments.size())) {
    segments.insert(segments.begin() + spot.index + 1,
                    {hole.address + wanted, hole.bytes - wanted, true, ++clock_});
    spot.segment().bytes = wanted;
  }
  spot.segment().is_free = false;
  spot.pool->rover = hole.address + spot.segment().bytes;
  rover_of_class_[size_class] = spot.pool->rover;
  return hole.address + rules_.header_bytes;
}

void Allocator::join_neighbours(Pool& pool, std::size_t index) const {
  std::vector<Segment>& segments = pool.segments;
  const auto join_with_next = [&](std::size_t first) {
    if (first + 1 < segments.size() && segments[first].is_free && segments[first + 1].is_free) {
      segments[first].bytes += segments[first + 1].bytes;
      segments[first].freed_at = clock_;
      segments.erase(segments.begin() + first + 1);
    }
  };
  if (rules_.coalescing || (is_one_heap() && index + 2 == segments.size())) {
    join_with_next(index);
  }
  if (rules_.coalescing && index > 0) {
    join_with_next(index - 1);
  }
}

void Allocator::retire(std::size_t pool_index) {
  Pool& pool = pools_[pool_index];
  const auto is_spare = [&](const Pool& other) {
    return &other != &pool && other.size_class == pool.size_class && other.used_bytes() == 0;
  };
  const auto spares = static_cast<std::uint64_t>(std::ranges::count_if(pools_, is_spare));
  const bool is_kept =
      rules_.pool_returned == PoolReturned::never ||
      (rules_.pool_returned == PoolReturned::beyond_spares && spares < rules_.spare_pools);
  if (!is_kept) {
    pools_.erase(pools_.begin() + pool_index);
    return;
  }
  pool.rover = pool.segments.front().address;
  pool.segments = {{pool.rover, rules_.pool_bytes, true, clock_}};
}

void Allocator::release(std::uint64_t address) {
  if (mappings_.erase(address) > 0) {
    return;
  }
  const std::uint64_t start = address - rules_.header_bytes;
  const auto pool = std::ranges::find(pools_, start / region_bytes, [](const Pool& candidate) {
    return candidate.segments.front().address / region_bytes;
  });
  const auto segment = std::ranges::find(pool->segments, start, &Segment::address);
  segment->is_free = true;
  segment->freed_at = ++clock_;
  join_neighbours(*pool, segment - pool->segments.begin());
  if (!is_one_heap() && pool->used_bytes() == 0) {
    retire(pool - pools_.begin());
  }
}

std::uint64_t Allocator::chunks_in_use() const {
  std::set<std::uint64_t> chunks;
  for (const Pool& heap : pools_) {
    for (const Segment& segment : heap.segments) {
      const std::uint64_t offset = segment.address % region_bytes;
      for (std::uint64_t chunk = offset / rules_.pool_bytes;
           !segment.is_free && chunk * rules_.pool_bytes < offset + segment.bytes; ++chunk) {
        chunks.insert(chunk);
      }
    }
  }
  return chunks.size();
}

std::uint64_t Allocator::used_bytes() const {
  std::uint64_t total = (is_one_heap() ? chunks_in_use() : pools_.size()) * rules_.pool_bytes;
  for (const auto& [address, bytes] : mappings_) {
    total += bytes;
  }
  return total;
}

}  // namespace tactus::device::sim
