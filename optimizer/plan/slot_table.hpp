#pragma once

#include "optimizer/plan/packing.hpp"
#include "optimizer/plan/replay.hpp"

namespace tactus::optimizer {

/// For each request of each run, which buffer of the program it is, counted from 1 in the order of
/// their first requests. It is 0 for a request that is known by its size. Empty if all are.
using Roles = std::vector<std::vector<std::uint32_t>>;

struct SlotTable {
  /// With no offsets yet.
  std::vector<Slot> slots;
  /// One for each slot.
  std::vector<Item> items;
};

/// Replays the running pool's slot assignment, which gives each request the first unused slot of
/// its size or role. So a loop's iterations fall on the same slots however many there are. Runs lie
/// end to end in time, so a layout serves each of them.
SlotTable assign_slots(const PoolDemand& demand, const Roles& roles, double headroom);

}  // namespace tactus::optimizer
