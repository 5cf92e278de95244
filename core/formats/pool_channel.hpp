#pragma once

// A file that `tactus run` and every process of its program map together. It carries the plan in
// and the counts out, so the injected library parses nothing and a kill loses nothing. It lives for
// one run and is no stored format.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "core/formats/slot.hpp"

namespace tactus {

/// Why a buffer was left to the driver.
enum class PassReason : std::uint8_t {
  host_memory,
  special_flags,
  several_devices,
  unseen_commands,
  driver_refused,
  image,
  svm,
};
constexpr std::size_t pass_reason_count = static_cast<std::size_t>(PassReason::svm) + 1;

struct PoolCounters {
  using Counter = std::atomic<std::uint64_t>;
  static_assert(Counter::is_always_lock_free, "processes share these");

  Counter processes;
  Counter hits;
  Counter misses;
  Counter blocks;
  Counter launches;
  /// The most that any one process held.
  Counter pool_bytes;
  std::array<Counter, pass_reason_count> passed;
};

/// The offset of a slot that stands for one of a plan's unpooled sizes.
constexpr std::uint64_t unpooled_offset = ~std::uint64_t{0};

struct ChannelPool {
  /// The digest of the executable's file name.
  std::uint64_t program;
  std::uint64_t context;
  std::uint64_t pool_bytes;
  std::uint64_t first_slot;
  std::uint64_t slot_count;
};

/// Followed by `pool_count` ChannelPool, then by all their slots.
struct PoolChannel {
  PoolCounters counters;
  std::uint64_t has_plan;
  std::uint64_t pool_count;

  std::span<const ChannelPool> pools() const {
    return {reinterpret_cast<const ChannelPool*>(this + 1), pool_count};
  }

  std::span<const Slot> slots(const ChannelPool& pool) const {
    const auto* const all = reinterpret_cast<const Slot*>(pools().data() + pool_count);
    return {all + pool.first_slot, pool.slot_count};
  }
};

}  // namespace tactus
