#include "optimizer/plan/slot_table.hpp"

namespace tactus::optimizer {
namespace {

struct SlotClass {
  std::uint64_t least_bytes = UINT64_MAX;
  std::uint64_t most_bytes = 0;
  /// For each of its slots.
  std::vector<std::vector<LiveRange>> live;
  std::set<std::size_t> unused;

  std::size_t take(std::uint64_t size_bytes) {
    least_bytes = std::min(least_bytes, size_bytes);
    most_bytes = std::max(most_bytes, size_bytes);
    if (unused.empty()) {
      live.emplace_back();
      return live.size() - 1;
    }
    return unused.extract(unused.begin()).value();
  }
};

/// By role, and without one by size.
using SlotClasses = std::map<std::pair<std::uint32_t, std::uint64_t>, SlotClass>;

SlotClasses fill_classes(const PoolDemand& demand, const Roles& roles) {
  SlotClasses classes;
  std::uint64_t clock = 0;
  for (std::size_t number = 0; number < demand.runs.size(); ++number) {
    const Demand& run = demand.runs[number];
    std::unordered_map<std::size_t, std::pair<SlotClass*, std::size_t>> held;
    const auto take = [&](std::size_t index) {
      const std::uint32_t role = roles.empty() ? 0 : roles[number][index];
      const std::uint64_t size_bytes = run.lifetimes[index].size_bytes;
      SlotClass& slots = classes[{role, role == 0 ? size_bytes : 0}];
      const std::size_t slot = slots.take(size_bytes);
      slots.live[slot].push_back({.start = clock++});
      held[index] = {&slots, slot};
    };
    const auto release = [&](std::size_t index) {
      const auto [slots, slot] = held.extract(index).mapped();
      slots->live[slot].back().end = clock++;
      slots->unused.insert(slot);
    };
    walk(run, all_late, take, release);
  }
  return classes;
}

}  // namespace

SlotTable assign_slots(const PoolDemand& demand, const Roles& roles, double headroom) {
  SlotTable table;
  for (auto& [key, slots] : fill_classes(demand, roles)) {
    std::uint64_t capacity = with_headroom(slots.most_bytes, headroom);
    if (demand.spacing.footprint(capacity) > demand.block_bytes) {
      capacity = slots.most_bytes;
    }
    const std::uint64_t least_bytes = capacity == slots.least_bytes ? 0 : slots.least_bytes;
    for (std::vector<LiveRange>& live : slots.live) {
      table.slots.push_back(
          {.size_bytes = capacity, .least_bytes = least_bytes, .role = key.first});
      table.items.push_back({demand.spacing.footprint(capacity), std::move(live)});
    }
  }
  return table;
}

}  // namespace tactus::optimizer
