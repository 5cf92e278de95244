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

std::vector<std::uint64_t> Arena::block_sizes(const PlannedPool& plan) const {
  std::vector<std::uint64_t> sizes;
  for (const Slot& slot : plan.slots) {
    const std::size_t block = slot.offset_bytes / plan.block_bytes;
    const std::uint64_t end =
        slot.offset_bytes % plan.block_bytes + spacing_.footprint(slot.size_bytes);
    sizes.resize(std::max(sizes.size(), block + 1));
    if (end <= std::min(plan.block_bytes, plan.bytes)) {
      sizes[block] = std::max(sizes[block], end);
    }
  }
  return sizes;
}

std::uint64_t Arena::add_plan(const PlannedPool& plan) {
  const std::uint64_t first = blocks_numbered_;
  for (const std::uint64_t bytes : block_sizes(plan)) {
    if (bytes > 0) {
      planned_room_.give(make_address(blocks_numbered_, 0), bytes);
    }
    ++blocks_numbered_;
  }
  planned_blocks_ = blocks_numbered_;
  for (const Slot& slot : plan.slots) {
    const std::uint64_t offset = slot.offset_bytes % plan.block_bytes;
    // The plan may have been made for another device.
    if (offset % spacing_.alignment_bytes == 0) {
      SlotGroup& group = slots_.try_emplace(slot.size_bytes, nodes_).first->second;
      group.unused.insert(group.addresses.size());
      group.addresses.push_back(make_address(first + slot.offset_bytes / plan.block_bytes, offset));
    }
  }
  return first;
}

Arena::Growth Arena::growth_for(std::uint64_t size_bytes) {
  // Numbers come round again only after millions of blocks, and then skip those in use.
  constexpr std::uint64_t numbers = std::uint64_t{1} << (64 - offset_bits);
  const auto is_in_use = [&](const LearnedBlock& held) {
    return block_of(held.start) == blocks_numbered_;
  };
  while (blocks_numbered_ == numbers ||
         (has_wrapped_ && std::ranges::any_of(learned_blocks_, is_in_use))) {
    has_wrapped_ = true;
    blocks_numbered_ = blocks_numbered_ == numbers ? planned_blocks_ : blocks_numbered_ + 1;
  }
  const std::uint64_t block = blocks_numbered_++;
  const std::uint64_t skipped = spacing_.block_start(block);
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  const std::uint64_t room =
      is_small(size_bytes) ? shared_block_bytes
                           : round_up(SegregatedFit::sure_fit(footprint), spacing_.alignment_bytes);
  return {block, skipped + footprint, skipped + std::max(room, footprint)};
}

Placement Arena::grow(std::uint64_t block, std::uint64_t block_bytes, std::uint64_t size_bytes) {
  const std::uint64_t skipped = spacing_.block_start(block);
  LearnedBlock& added = learned_blocks_.emplace_back(
      LearnedBlock{make_address(block, skipped), block_bytes - skipped, is_small(size_bytes)});
  learned_bytes_ += added.bytes;
  SegregatedFit& room = learned_room(size_bytes);
  added.first = room.add_block(added.start, added.bytes);
  return hand_out_learned(room.take_from(added.first, added.start, spacing_.footprint(size_bytes)),
                          size_bytes);
}

std::optional<Placement> Arena::place(std::uint64_t size_bytes, Reuse reuse) {
  if (auto planned = place_in_slot(size_bytes, reuse)) {
    return planned;
  }
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  SegregatedFit& room = learned_room(size_bytes);
  const auto idle_place = [&](Address start, Address end) {
    return hazards_.first_idle(start, end, footprint);
  };
  const auto piece =
      reuse == Reuse::idle_only ? room.take_where(footprint, idle_place) : room.take(footprint);
  if (!piece) {
    return std::nullopt;
  }
  return hand_out_learned(*piece, size_bytes);
}

std::optional<Placement> Arena::place_in_slot(std::uint64_t size_bytes, Reuse reuse) {
  const auto found = slots_.find(size_bytes);
  if (found == slots_.end()) {
    return std::nullopt;
  }
  SlotGroup& group = found->second;
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  // In the order of the trace the first is free. In any other, the search is kept short.
  constexpr std::ptrdiff_t most_tries = 64;
  std::ptrdiff_t tries = 0;
  for (const std::size_t slot : group.unused) {
    if (++tries > most_tries) {
      break;
    }
    const Address start = group.addresses[slot];
    const bool allowed =
        reuse == Reuse::in_queue_order || hazards_.first_idle(start, start + footprint, footprint);
    if (allowed && planned_room_.take_at(start, footprint)) {
      group.unused.erase(slot);
      return Placement{start, size_bytes, slot, 0, hazards_.take(start, start + footprint)};
    }
  }
  return std::nullopt;
}

SegregatedFit& Arena::learned_room(std::uint64_t size_bytes) {
  return is_small(size_bytes) ? small_room_ : large_room_;
}

Placement Arena::hand_out_learned(SegregatedFit::Piece piece, std::uint64_t size_bytes) {
  const Address address = learned_room(size_bytes).start_of(piece);
  const std::uint64_t footprint = spacing_.footprint(size_bytes);
  learned_live_bytes_ += footprint;
  learned_peak_bytes_ = std::max(learned_peak_bytes_, learned_live_bytes_);
  return {address, size_bytes, std::nullopt, piece, hazards_.take(address, address + footprint)};
}

void Arena::vacate(const Placement& placement) {
  const std::uint64_t footprint = spacing_.footprint(placement.size_bytes);
  hazards_.add(placement.address, placement.address + footprint, placement.after);
  if (placement.slot) {
    planned_room_.give(placement.address, footprint);
    slots_.at(placement.size_bytes).unused.insert(*placement.slot);
  } else {
    learned_room(placement.size_bytes).give(placement.piece);
    learned_live_bytes_ -= footprint;
  }
}

// Without this, a program whose buffers keep growing would leave a block behind for each size.
std::vector<std::uint64_t> Arena::trim_blocks(std::uint64_t size_bytes) {
  std::uint64_t allowance = 0;
  if (size_bytes != all_empty_blocks) {
    const std::uint64_t need = std::max(learned_peak_bytes_, learned_live_bytes_ + size_bytes);
    // Between growths more is tolerated, or a program could lose in each round a block that it
    // needs.
    allowance = size_bytes > 0 ? need + need / 2 + shared_block_bytes - size_bytes
                               : 4 * (need + shared_block_bytes);
  }
  std::vector<std::uint64_t> trimmed;
  if (learned_bytes_ <= allowance) {
    return trimmed;
  }
  std::erase_if(learned_blocks_, [&](const LearnedBlock& block) {
    const Address end = block.start + block.bytes;
    if (learned_bytes_ <= allowance || !hazards_.first_idle(block.start, end, block.bytes) ||
        !(block.for_small ? small_room_ : large_room_).remove_block(block.first)) {
      return false;
    }
    hazards_.take(block.start, end);
    learned_bytes_ -= block.bytes;
    trimmed.push_back(block_of(block.start));
    return true;
  });
  return trimmed;
}

}  // namespace tactus::optimizer
