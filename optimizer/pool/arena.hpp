#pragma once

#include <set>
#include <unordered_map>

#include "core/suballoc/free_ranges.hpp"
#include "core/suballoc/segregated_fit.hpp"
#include "optimizer/footprint.hpp"
#include "optimizer/pool/hazards.hpp"
#include "optimizer/pool/ledger.hpp"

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
  /// Otherwise, its name among the learned ranges.
  SegregatedFit::Piece piece = 0;
  /// The commands that its earlier owners left in flight.
  FenceSet after;
};

/// Decides where each buffer of one context goes. It knows blocks by number only, calls no driver
/// and is not thread-safe.
///
/// The plan is a hint: a slot is handed out only if its range is really free. Other requests stay
/// out of the planned blocks, so that one surprise does not push planned buffers out after it.
class Arena {
 public:
  explicit Arena(Spacing spacing) : spacing_(spacing) {}

  /// The size of each of the plan's blocks. It is 0 for one in which no slot fits on this device.
  std::vector<std::uint64_t> block_sizes(const PlannedPool& plan) const;
  /// The plan's blocks get the next numbers. Gives the first.
  std::uint64_t add_plan(const PlannedPool& plan);

  /// A block to be taken for a request that found no room.
  struct Growth {
    std::uint64_t block = 0;
    std::uint64_t least_bytes = 0;
    std::uint64_t wanted_bytes = 0;
  };
  Growth growth_for(std::uint64_t size_bytes);
  /// Adds such a block and places that request in it.
  Placement grow(std::uint64_t block, std::uint64_t block_bytes, std::uint64_t size_bytes);

  std::optional<Placement> place(std::uint64_t size_bytes, Reuse reuse);
  /// `placement.after` must by now hold the fences of its own commands too.
  void vacate(const Placement& placement);

  /// Forgets idle, empty blocks that the pool has outgrown. `size_bytes` is the request that it
  /// is about to grow for, 0, or `all_empty_blocks`.
  std::vector<std::uint64_t> trim_blocks(std::uint64_t size_bytes);
  static constexpr std::uint64_t all_empty_blocks = UINT64_MAX;

 private:
  struct SlotGroup {
    explicit SlotGroup(NodeRecycler& nodes) : unused(&nodes) {}

    std::vector<Address> addresses;
    std::pmr::set<std::size_t> unused;
  };

  struct LearnedBlock {
    Address start = 0;
    std::uint64_t bytes = 0;
    bool for_small = false;
    SegregatedFit::Piece first = 0;
  };

  std::optional<Placement> place_in_slot(std::uint64_t size_bytes, Reuse reuse);
  SegregatedFit& learned_room(std::uint64_t size_bytes);
  Placement hand_out_learned(SegregatedFit::Piece piece, std::uint64_t size_bytes);

  Spacing spacing_;
  HazardMap hazards_;
  std::uint64_t blocks_numbered_ = 0;
  std::uint64_t planned_blocks_ = 0;
  bool has_wrapped_ = false;

  FreeRanges planned_room_;
  NodeRecycler nodes_;
  std::unordered_map<std::uint64_t, SlotGroup> slots_;

  // Kept apart, because one small long-lived buffer would spoil a large block for large requests.
  SegregatedFit small_room_;
  SegregatedFit large_room_;
  std::vector<LearnedBlock> learned_blocks_;
  std::uint64_t learned_bytes_ = 0;
  std::uint64_t learned_live_bytes_ = 0;
  std::uint64_t learned_peak_bytes_ = 0;
};

}  // namespace tactus::optimizer
