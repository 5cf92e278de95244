#pragma once

#include <optional>

#include "core/formats/pool_channel.hpp"

namespace tactus::optimizer {

struct PlannedPool {
  std::uint64_t bytes = 0;
  std::span<const Slot> slots;
};

/// This process's side of the channel to `tactus run`. Thread-safe.
class Ledger {
 public:
  /// Maps the channel file for good. Returns null if it cannot.
  static PoolChannel* map_channel(const char* path);

  explicit Ledger(PoolChannel& channel);

  /// The pool for the next context to make its first buffer, given that buffer's size.
  std::optional<PlannedPool> claim_plan(std::uint64_t first_size_bytes);

  /// With a plan, a hit is a request served from its slot. Without, one that needed no new block.
  void count_served(bool from_slot, bool grew);
  void count_passed(PassReason reason);
  void count_launch();
  void block_taken(std::uint64_t bytes);
  void block_returned(std::uint64_t bytes);

 private:
  PoolChannel& channel_;
  std::uint64_t program_;
  std::atomic<std::uint64_t> contexts_{0};
  std::atomic<std::uint64_t> held_bytes_{0};
};

}  // namespace tactus::optimizer
