#pragma once

#include "core/suballoc/free_ranges.hpp"
#include "optimizer/footprint.hpp"
#include "optimizer/pool/allowance.hpp"
#include "optimizer/pool/planned_blocks.hpp"
#include "optimizer/pool/slots.hpp"

namespace tactus::optimizer {

/// How blocks are mapped side by side, so that a buffer may span several.
struct Mapping {
  /// Zero if they are not.
  std::uint64_t page_bytes = 0;
  /// Otherwise small buffers get blocks apart, until there is a plan.
  bool is_for_all = false;
};

/// Decides where each buffer of one context goes. It knows blocks by their addresses only, calls no
/// driver and is not thread-safe.
///
/// The plan is a hint: a slot is handed out only if its range is really free. Unless the plan
/// provides for it, a request with no slot tries the learned blocks before the planned ones, where
/// it would displace others.
class Arena {
 public:
  explicit Arena(Spacing spacing, Mapping mapping = {}) : spacing_(spacing), mapping_(mapping) {}

  bool grows_in_place() const {
    return mapping_.page_bytes != 0;
  }

  /// It leaves out one in which no slot fits on this device.
  std::vector<NewBlock> blocks_of(const PlannedPool& plan) const;
  /// Adds those blocks. It comes before any request.
  void add_plan(const PlannedPool& plan);

  std::optional<Placement> place(const Request& request);
  /// `placement.after` must by now hold the fences of its own commands too.
  void vacate(const Placement& placement);

  /// For a request that found no room.
  NewBlock growth_for(const Request& request);
  void add_block(const NewBlock& block, std::uint64_t bytes, const Request& request);
  /// Forgets idle, empty blocks that the pool has outgrown, and gives their starts. `block_bytes`
  /// is what is coming for `request`, 0, or `all_empty_blocks`.
  std::vector<Address> trim_blocks(std::uint64_t block_bytes, const Request& request);

  std::uint64_t held_bytes() const {
    return held_bytes_;
  }

 private:
  struct HeldBlock {
    Address start = 0;
    /// Where its buffers may lie.
    Address first = 0;
    Address end = 0;
    Room room = Room::planned;
    bool is_planned = false;
    /// Of the request that it was taken for.
    std::uint64_t request_bytes = 0;
  };

  std::vector<NewBlock> blocks_of(const PlannedBlocks& planned) const;
  std::optional<Placement> place(const Request& request, bool may_wait);
  std::optional<Address> take_room(Room room, const Request& request, bool may_wait);
  Placement hand_out(Address start, const Request& request, Room room, bool is_foreseen);
  std::optional<NewBlock> replace_planned_block(std::uint64_t footprint);
  /// It stays in `blocks_`, for the caller to remove.
  bool let_go_if_unused(const HeldBlock& block);
  std::uint64_t next_block_number();
  void hold(const HeldBlock& block);

  FreeRanges& ranges_of(Room room) {
    return rooms_[static_cast<std::size_t>(room)];
  }

  /// The one that grows in place.
  Room growing_room() const {
    return planned_bytes_ > 0 ? Room::planned : Room::large;
  }

  Spacing spacing_;
  Mapping mapping_;
  HazardMap hazards_;
  Slots slots_;
  // Small and large are apart, because one small long-lived buffer would spoil a large block.
  std::array<FreeRanges, 3> rooms_;
  std::vector<HeldBlock> blocks_;
  Allowance allowance_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t small_bytes_ = 0;
  /// Where the next block is mapped.
  Address mapped_end_ = 0;
  /// Of the last buffer that was a large part of the pool.
  std::optional<Address> last_stage_end_;
  std::uint64_t blocks_numbered_ = 0;
  bool has_wrapped_ = false;
  bool has_learned_large_ = false;

  std::uint64_t planned_bytes_ = 0;
  Address planned_end_ = 0;
  bool has_slots_ = false;
  bool uses_free_room_ = false;
  bool is_plan_replaceable_ = false;
  /// The requests that the plan has foreseen, less those that it has not.
  std::int64_t plan_score_ = 0;
};

}  // namespace tactus::optimizer
