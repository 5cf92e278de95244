#include "optimizer/pool/planned_blocks.hpp"

#include <algorithm>
#include <numeric>

#include "core/suballoc/address.hpp"

namespace tactus::optimizer {
namespace {

/// Slots that overlap each other, and no others.
struct Cluster {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  bool varies = false;
};

std::vector<Cluster> find_clusters(std::span<const Slot> planned, Spacing spacing) {
  std::vector<Slot> slots(planned.begin(), planned.end());
  std::ranges::sort(slots, {}, &Slot::offset_bytes);
  std::vector<Cluster> clusters;
  for (const Slot& slot : slots) {
    if (clusters.empty() || slot.offset_bytes >= clusters.back().end) {
      clusters.push_back({.start = slot.offset_bytes});
    }
    Cluster& cluster = clusters.back();
    cluster.end = std::max(cluster.end, slot.offset_bytes + spacing.footprint(slot.size_bytes));
    cluster.varies = cluster.varies || slot.role != 0;
  }
  return clusters;
}

std::vector<std::uint64_t> find_cuts(const PlannedPool& plan, Spacing spacing) {
  // A driver rounds each block up, so they are kept few.
  const std::uint64_t least_bytes = plan.bytes / 16;
  std::vector<std::uint64_t> cuts;
  bool was_apart = true;
  for (const Cluster& cluster : find_clusters(plan.slots, spacing)) {
    const bool is_apart = cluster.varies && cluster.end - cluster.start >= least_bytes;
    if (is_apart || was_apart) {
      cuts.push_back(cluster.start);
    }
    was_apart = is_apart;
  }
  return cuts;
}

}  // namespace

PlannedBlocks::PlannedBlocks(const PlannedPool& plan, Spacing spacing, bool grows_in_place)
    : block_bytes_(plan.block_bytes),
      period_bytes_(
          std::lcm(spacing.alignment_bytes, spacing.staggered ? Spacing::page_bytes : 1)) {
  const bool has_roles = std::ranges::any_of(plan.slots, &Slot::role);
  if (has_roles && !plan.uses_free_room && plan.may_grow_freely && !grows_in_place &&
      plan.bytes <= plan.block_bytes) {
    cuts_ = find_cuts(plan, spacing);
  }
  const std::uint64_t most_bytes = std::min(plan.block_bytes, plan.bytes);
  for (const Slot& slot : plan.slots) {
    const Address start = address_of(slot);
    const std::size_t block = block_of(start);
    const std::uint64_t end = offset_of(start) + spacing.footprint(slot.size_bytes);
    sizes_.resize(std::max(sizes_.size(), block + 1));
    if (end <= most_bytes) {
      sizes_[block] = std::max(sizes_[block], end);
    }
  }
  if (plan.uses_free_room && sizes_.size() <= 1) {
    sizes_ = {most_bytes / spacing.alignment_bytes * spacing.alignment_bytes};
  }
}

Address PlannedBlocks::address_of(const Slot& slot) const {
  if (cuts_.empty()) {
    return make_address(slot.offset_bytes / block_bytes_, slot.offset_bytes % block_bytes_);
  }
  const auto cut = std::prev(std::ranges::upper_bound(cuts_, slot.offset_bytes));
  // Slots keep their alignment and their stagger.
  return make_address(cut - cuts_.begin(), slot.offset_bytes - *cut + *cut % period_bytes_);
}

}  // namespace tactus::optimizer
