#pragma once

#include <optional>

#include "core/formats/pool_channel.hpp"
#include "optimizer/pool/placement.hpp"

namespace tactus::optimizer {

/// What --poison fills with: not a number as a float, and -1 as an integer.
constexpr unsigned char poison_byte = 0xff;

inline std::string unknown_function_reason(std::string_view name) {
  return "the program uses " + std::string(name) + ", whose effects Tactus does not know";
}

/// This process's side of the channel to `tactus run`. Thread-safe.
class Ledger {
 public:
  /// Records the call stack of a request of this size, which was refused or else missed.
  using NoteRequest = void (*)(std::uint64_t size_bytes, bool is_refused);

  Ledger(PoolChannel& channel, NoteRequest note_request);

  /// The pool for the next context to make its first such buffer, given that buffer's size. It is
  /// empty if the plan has none.
  PlannedPool claim_plan(MemoryKind memory, std::uint64_t first_size_bytes,
                         std::uint64_t largest_block_bytes);

  bool is_pooled(MemoryKind kind) const {
    return !settings().unpooled_kinds[index_of(kind)];
  }

  /// Whether a plan lets requests use whatever is free, as one with headroom does.
  bool has_headroom() const;

  /// A hit is a request that needed no new block, and that the plan, if there is one, has foreseen.
  void count_served(const Placement& placement, bool grew);
  void count_passed(PassReason reason);
  void count_refused(std::uint64_t size_bytes);

  /// Sets aside, within the limit, `wanted_bytes` or else `least_bytes`. Gives which, or 0.
  std::uint64_t reserve(std::uint64_t least_bytes, std::uint64_t wanted_bytes);
  /// For what was reserved, once the driver has given it.
  void block_taken();
  /// For a block that has gone, or a reserve that was not used.
  void give_back(std::uint64_t bytes);

  const PoolChannel& channel() const {
    return channel_;
  }

  const PoolSettings& settings() const {
    return channel_.settings;
  }

  PoolCounters& counters() {
    return channel_.counters;
  }

 private:
  PoolChannel& channel_;
  NoteRequest note_request_;
  std::uint64_t program_;
  std::array<std::atomic<std::uint64_t>, memory_kinds.size()> contexts_{};
  std::atomic<std::uint64_t> held_bytes_{0};
};

}  // namespace tactus::optimizer
