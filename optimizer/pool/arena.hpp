#pragma once

#include <array>
#include <set>
#include <span>
#include <unordered_map>

#include "core/formats/slot.hpp"
#include "optimizer/footprint.hpp"
#include "optimizer/pool/hazards.hpp"

namespace tactus::optimizer {

enum class Reuse {
  /// A range may be handed out while commands still use it; its new owner waits for them.
  in_queue_order,
  idle_only,
};

struct Placement {
  Address address = 0;
  std::uint64_t size_bytes = 0;
  /// Which of the plan's slots of this size it is, if it is one.
  std::optional<std::size_t> slot;
  /// The commands that its earlier owners left in flight.
  FenceSet after;
};

/// Decides where each buffer of one context goes. It knows blocks by number only, calls no driver
/// and is not thread-safe.
///
/// The plan is a hint: a slot is handed out only if its range is really free. Other requests stay
/// out of the planned block, so that one surprise does not push planned buffers out after it.
class Arena {
 public:
  explicit Arena(Spacing spacing) : spacing_(spacing) {}

  /// Numbers a block that is about to be taken from the driver.
  std::uint64_t next_block();
  void add_planned_block(std::uint64_t block, std::uint64_t bytes, std::span<const Slot> slots);

  /// How large `block` should be if it is taken for a request that found no room.
  std::uint64_t block_bytes_for(std::uint64_t block, std::uint64_t size_bytes) const;
  /// Adds such a block and places that request in it.
  Placement grow(std::uint64_t block, std::uint64_t size_bytes);

  std::optional<Placement> place(std::uint64_t size_bytes, Reuse reuse);
  /// `placement.after` must by now hold the fences of its own commands too.
  void vacate(const Placement& placement);

  /// Forgets idle, empty blocks that the pool has outgrown. `size_bytes` is the request that it
  /// is about to grow for, or 0.
  std::vector<std::uint64_t> shed_blocks(std::uint64_t size_bytes);

 private:
  struct SlotGroup {
    std::vector<Address> addresses;
    std::set<std::size_t> unused;
  };

  struct LearnedBlock {
    Address start = 0;
    std::uint64_t bytes = 0;
    bool for_small = false;
  };

  std::optional<Placement> place_in_slot(std::uint64_t size_bytes, Reuse reuse);
  RangeAllocator& learned_room(std::uint64_t size_bytes);
  Placement hand_out(Address address, std::uint64_t size_bytes, std::optional<std::size_t> slot);

  Spacing spacing_;
  HazardMap hazards_;
  std::uint64_t blocks_numbered_ = 0;

  RangeAllocator planned_room_;
  std::unordered_map<std::uint64_t, SlotGroup> slots_;

  // Kept apart, because one small long-lived buffer would spoil a large block for large requests.
  RangeAllocator small_room_;
  RangeAllocator large_room_;
  std::vector<LearnedBlock> learned_blocks_;
  std::uint64_t learned_bytes_ = 0;
  std::uint64_t learned_live_bytes_ = 0;
  std::uint64_t learned_peak_bytes_ = 0;
};

}  // namespace tactus::optimizer
