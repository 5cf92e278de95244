#include "optimizer/pool/arena.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

// Small requests share blocks of just under 2 MiB, the least that NVIDIA's driver charges.
constexpr std::uint64_t shared_block_bytes = 2 * mib - Spacing::page_bytes;

bool is_small(std::uint64_t size_bytes) {
  return size_bytes <= shared_block_bytes / 4;
}

}  // namespace

std::uint64_t Arena::next_block() {
  return blocks_numbered_++;
}

void Arena::add_planned_block(std::uint64_t block, std::uint64_t bytes,
                              std::span<const Slot> slots) {
  planned_room_.give(make_address(block, 0), bytes);
  for (const Slot& slot : slots) {
    // The plan may have been made for another device.
    if (slot.offset_bytes % spacing_.alignment_bytes == 0) {
      SlotGroup& group = slots_[slot.size_bytes];
      group.unused.insert(group.addresses.size());
      group.addresses.push_back(make_address(block, slot.offset_bytes));
    }
  }
}

std::uint64_t Arena::block_bytes_for(std::uint64_t block, std::uint64_t size_bytes) const {
  const std::uint64_t room = is_small(size_bytes) ? shared_block_bytes : 0;
  return spacing_.block_start(block) + std::max(room, spacing_.footprint(size_bytes));
}

Placement Arena::grow(std::uint64_t block, std::uint64_t size_bytes) {
  const std::uint64_t skipped = spacing_.block_start(block);
  const LearnedBlock added{make_address(block, skipped),
                           block_bytes_for(block, size_bytes) - skipped, is_small(size_bytes)};
  learned_blocks_.push_back(added);
  learned_bytes_ += added.bytes;
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  learned_room(size_bytes).give(added.start + footprint, added.bytes - footprint);
  return hand_out(added.start, size_bytes, std::nullopt);
}

std::optional<Placement> Arena::place(std::uint64_t size_bytes, Reuse reuse) {
  if (auto planned = place_in_slot(size_bytes, reuse)) {
    return planned;
  }
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  const auto address = learned_room(size_bytes).take(footprint, [&](Address start, Address end) {
    return reuse == Reuse::idle_only ? hazards_.first_idle(start, end, footprint) : start;
  });
  if (!address) {
    return std::nullopt;
  }
  return hand_out(*address, size_bytes, std::nullopt);
}

std::optional<Placement> Arena::place_in_slot(std::uint64_t size_bytes, Reuse reuse) {
  const auto found = slots_.find(size_bytes);
  if (found == slots_.end()) {
    return std::nullopt;
  }
  SlotGroup& group = found->second;
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  for (const std::size_t slot : group.unused) {
    const Address start = group.addresses[slot];
    const bool allowed =
        reuse == Reuse::in_queue_order || hazards_.first_idle(start, start + footprint, footprint);
    if (allowed && planned_room_.take_at(start, footprint)) {
      group.unused.erase(slot);
      return hand_out(start, size_bytes, slot);
    }
  }
  return std::nullopt;
}

RangeAllocator& Arena::learned_room(std::uint64_t size_bytes) {
  return is_small(size_bytes) ? small_room_ : large_room_;
}

Placement Arena::hand_out(Address address, std::uint64_t size_bytes,
                          std::optional<std::size_t> slot) {
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  if (!slot) {
    learned_live_bytes_ += footprint;
    learned_peak_bytes_ = std::max(learned_peak_bytes_, learned_live_bytes_);
  }
  return {address, size_bytes, slot, hazards_.take(address, address + footprint)};
}

void Arena::vacate(const Placement& placement) {
  const std::uint64_t footprint = spacing_.footprint(placement.size_bytes);
  hazards_.add(placement.address, placement.address + footprint, placement.after);
  if (placement.slot) {
    planned_room_.give(placement.address, footprint);
    slots_[placement.size_bytes].unused.insert(*placement.slot);
  } else {
    learned_room(placement.size_bytes).give(placement.address, footprint);
    learned_live_bytes_ -= footprint;
  }
}

// Without this, a program whose buffers keep growing would leave a block behind for each size.
std::vector<std::uint64_t> Arena::shed_blocks(std::uint64_t size_bytes) {
  const std::uint64_t need = std::max(learned_peak_bytes_, learned_live_bytes_ + size_bytes);
  // Between growths more is tolerated, or a program could lose in each round a block that it needs.
  const std::uint64_t allowance =
      size_bytes > 0 ? need + need / 2 + shared_block_bytes : 4 * (need + shared_block_bytes);
  std::vector<std::uint64_t> shed;
  if (learned_bytes_ + size_bytes <= allowance) {
    return shed;
  }
  std::erase_if(learned_blocks_, [&](const LearnedBlock& block) {
    const Address end = block.start + block.bytes;
    if (learned_bytes_ + size_bytes <= allowance ||
        !hazards_.first_idle(block.start, end, block.bytes) ||
        !(block.for_small ? small_room_ : large_room_).take_at(block.start, block.bytes)) {
      return false;
    }
    hazards_.take(block.start, end);
    learned_bytes_ -= block.bytes;
    shed.push_back(block_of(block.start));
    return true;
  });
  return shed;
}

}  // namespace tactus::optimizer
