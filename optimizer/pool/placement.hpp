#pragma once

// What an arena and a cache of whole objects are asked, and what they answer.

#include <span>

#include "core/formats/slot.hpp"
#include "optimizer/pool/hazards.hpp"

namespace tactus::optimizer {

struct PlannedPool {
  std::uint64_t bytes = 0;
  /// Where its offsets are cut into blocks. Each block ends with its highest slot.
  std::uint64_t block_bytes = 0;
  std::span<const Slot> slots;
  std::span<const std::uint64_t> unpooled_sizes;
  std::span<const PlannedObject> objects;
  bool uses_free_room = false;
  /// Otherwise a part of the plan must not be given up for a larger one, which may be refused.
  bool may_grow_freely = true;
};

enum class Reuse {
  /// Memory may be handed out while commands still use it; its new owner waits for them.
  in_queue_order,
  /// The same with a plan. Without one, only in place of growing far.
  rather_idle,
  idle_only,
};

struct Request {
  std::uint64_t size_bytes = 0;
  Reuse reuse = Reuse::in_queue_order;
  /// Where the new owner's commands are known to go. What is in flight there is as good as idle.
  const Timeline* timeline = nullptr;
  /// For an object that is kept whole.
  const ObjectShape* shape = nullptr;
  /// Whether only what the plan has foreseen may serve it.
  bool is_strict = false;
  /// False for a first try under `rather_idle`, after which the caller learns what has become idle.
  bool may_resort_to_wait = true;
};

struct SlotId {
  std::uint32_t group = 0;
  std::uint32_t index = 0;
};

enum class Room : std::uint8_t { planned, small, large };

struct Placement {
  Address address = 0;
  std::uint64_t size_bytes = 0;
  /// Whether the plan has foreseen it.
  bool is_foreseen = false;
  Room room = Room::planned;
  std::optional<SlotId> slot;
  /// The commands that its earlier owners left in flight.
  FenceSet after;
};

/// A block to be taken from the driver.
struct NewBlock {
  Address start = 0;
  std::uint64_t least_bytes = 0;
  std::uint64_t wanted_bytes = 0;
  Room room = Room::planned;
  bool is_planned = false;
  /// Whether it lies in the one range of addresses whose blocks adjoin.
  bool is_in_place = false;
  const ObjectShape* shape = nullptr;
  /// An idle block that the layout has let go for this one, and that the caller must give back.
  std::optional<Address> replaced;
  /// The size of the planned object that it replaces, if any.
  std::uint64_t foreseen_bytes = 0;
};

/// In place of the size of the block that room is being made for.
constexpr std::uint64_t all_empty_blocks = UINT64_MAX;

}  // namespace tactus::optimizer
