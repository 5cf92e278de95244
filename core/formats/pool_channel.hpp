#pragma once

// A file that `tactus run` and every process of its program map together. It carries the plan in
// and the counts out, so the injected library parses nothing and a kill loses nothing. It lives for
// one run and is no stored format.

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "core/formats/channel_texts.hpp"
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
  managed,
  stream_ordered,
  virtual_memory,
  unpooled_size,
  zero_copy,
  in_callback,
  forked,
};
constexpr std::size_t pass_reason_count = static_cast<std::size_t>(PassReason::forked) + 1;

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
  Counter refused;
  /// CUDA's frees that waited for the device, or made a later call do so, and those that did not.
  Counter waits_kept;
  Counter frees_without_wait;
  Counter copies_dropped;
  /// Buffers that shared their host arrays and then left the pattern.
  Counter mirrors_broken;
  /// Commands on buffers that had lost their memory.
  Counter late_uses;
  std::array<Counter, pass_reason_count> passed;
  /// Each ends the sentence "frees wait because", or "buffers are left to the driver because".
  ChannelTexts reasons_to_wait;
  ChannelTexts reasons_to_pass;
  /// The contexts whose stacks were lowered, and why stacks kept or got back their size.
  Counter lean_contexts;
  ChannelTexts reasons_to_keep_stacks;
  /// Each ends the sentence "zero-copy kept a buffer's copies because".
  ChannelTexts reasons_to_copy;
};

struct PoolSettings {
  std::uint64_t limit_bytes = UINT64_MAX;
  bool has_plan = false;
  bool strict = false;
  bool poison = false;
  bool wait_on_free = false;
  bool no_pageable_access = false;
  bool short_lifetimes = false;
  bool lean = false;
  /// What a lean context's stacks start with, for each thread.
  std::uint64_t stack_bytes = 0;
  /// Whether the call stack of each miss is recorded.
  bool names_misses = false;
  MemoryKinds unpooled_kinds;

  bool may_grow_freely() const {
    return !strict && limit_bytes == UINT64_MAX;
  }
};

/// Some values that stand later in the file.
template <typename Value>
struct ChannelList {
  std::uint64_t offset = 0;
  std::uint64_t count = 0;
};

struct ChannelPool {
  /// The digest of the executable's file name.
  std::uint64_t program;
  std::uint64_t context;
  MemoryKind memory;
  std::uint64_t pool_bytes;
  std::uint64_t block_bytes;
  ChannelList<Slot> slots;
  ChannelList<std::uint64_t> unpooled_sizes;
  ChannelList<PlannedObject> objects;
  bool uses_free_room;
};

/// The pool asks `tactus run` about a driver's sub-buffers with the device's identity and the
/// program's environment, each entry ended by a null. The answer is this, or else what is wrong.
constexpr std::string_view sub_buffers_pass = "passed";

struct PoolChannel {
  PoolCounters counters;
  PoolSettings settings;
  ChannelList<ChannelPool> pools;
  ChannelList<std::uint64_t> final_histories;
  /// Empty unless they are to share their arrays.
  ChannelList<MirrorClass> mirrored;
  /// The path of the socket for that request.
  ChannelList<char> socket;

  template <typename Value>
  std::span<const Value> read(ChannelList<Value> list) const {
    return {reinterpret_cast<const Value*>(reinterpret_cast<const char*>(this) + list.offset),
            list.count};
  }
};

}  // namespace tactus
