#include "optimizer/pool/hazards.hpp"

#include <algorithm>

namespace tactus::optimizer {

void FenceSet::add(const Fence& fence) {
  if (!fence.passed() && !advance(*fence.timeline, fence.command)) {
    // A buffer that lasts would otherwise keep a fence for every queue that has ever used it.
    drop_passed();
    fences_.push_back(fence);
  }
}

bool FenceSet::advance(const Timeline& timeline, std::uint64_t command) {
  for (Fence& fence : fences_) {
    if (fence.timeline.get() == &timeline) {
      fence.command = std::max(fence.command, command);
      return true;
    }
  }
  return false;
}

void FenceSet::add(const FenceSet& others) {
  for (const Fence& fence : others.fences_) {
    add(fence);
  }
}

void FenceSet::drop_passed() {
  std::erase_if(fences_, [](const Fence& fence) { return fence.passed(); });
}

bool FenceSet::passed(const Timeline* own) const {
  return std::ranges::all_of(
      fences_, [&](const Fence& fence) { return fence.passed() || fence.timeline.get() == own; });
}

HazardMap::Map::const_iterator HazardMap::first_ending_after(Address address) const {
  const auto next = hazards_.upper_bound(address);
  if (next != hazards_.begin() && std::prev(next)->second.end > address) {
    return std::prev(next);
  }
  return next;
}

void HazardMap::add(Address start, Address end, FenceSet fences) {
  if (start < end && !fences.passed()) {
    hazards_.emplace(start, Hazard{end, std::move(fences)});
  }
}

FenceSet HazardMap::take(Address start, Address end) {
  FenceSet taken;
  auto overlapping = first_ending_after(start);
  while (overlapping != hazards_.end() && overlapping->first < end) {
    const auto node = hazards_.extract(overlapping);
    const Hazard& hazard = node.mapped();
    taken.add(hazard.fences);
    // What sticks out on either side is still free, and still a hazard.
    if (node.key() < start) {
      add(node.key(), start, hazard.fences);
    }
    if (hazard.end > end) {
      add(end, hazard.end, hazard.fences);
    }
    overlapping = first_ending_after(start);
  }
  return taken;
}

std::optional<Address> HazardMap::first_idle(Address start, Address end, std::uint64_t size,
                                             const Timeline* own) const {
  for (auto hazard = first_ending_after(start);
       hazard != hazards_.end() && hazard->first < start + size && start + size <= end; ++hazard) {
    if (!hazard->second.fences.passed(own)) {
      start = hazard->second.end;
    }
  }
  return start + size <= end ? std::optional(start) : std::nullopt;
}

}  // namespace tactus::optimizer
