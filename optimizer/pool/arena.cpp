#include "optimizer/pool/arena.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

// Small requests share blocks of up to just under 2 MiB, the least that NVIDIA's driver charges.
constexpr std::uint64_t smallest_shared_block_bytes = 256 * kib;
constexpr std::uint64_t largest_shared_block_bytes = 2 * mib - Spacing::page_bytes;

bool is_small(std::uint64_t size_bytes) {
  return size_bytes <= smallest_shared_block_bytes / 4;
}

}  // namespace

std::vector<NewBlock> Arena::blocks_of(const PlannedPool& plan) const {
  return blocks_of(PlannedBlocks(plan, spacing_, grows_in_place()));
}

std::vector<NewBlock> Arena::blocks_of(const PlannedBlocks& planned) const {
  const std::vector<std::uint64_t>& sizes = planned.sizes();
  std::vector<NewBlock> blocks;
  for (std::size_t number = 0; number < sizes.size(); ++number) {
    const bool is_in_place = grows_in_place() && number == 0;
    const std::uint64_t bytes =
        is_in_place ? round_up(sizes[number], mapping_.page_bytes) : sizes[number];
    if (bytes > 0) {
      blocks.push_back({make_address(number, 0), bytes, bytes, Room::planned, true, is_in_place});
    }
  }
  return blocks;
}

void Arena::add_plan(const PlannedPool& plan) {
  const PlannedBlocks planned(plan, spacing_, grows_in_place());
  for (const NewBlock& block : blocks_of(planned)) {
    planned_end_ = block.start + block.wanted_bytes;
    hold({block.start, block.start, planned_end_, Room::planned, true});
    planned_bytes_ += block.wanted_bytes;
    mapped_end_ = block.is_in_place ? planned_end_ : mapped_end_;
    blocks_numbered_ = block_of(block.start) + 1;
  }
  for (const Slot& slot : plan.slots) {
    const Address start = planned.address_of(slot);
    // The plan may have been made for another device.
    if (offset_of(start) % spacing_.alignment_bytes == 0) {
      slots_.add(slot, start);
    }
  }
  is_plan_replaceable_ = planned.are_replaceable();
  has_slots_ = !plan.slots.empty();
  uses_free_room_ = plan.uses_free_room;
}

std::optional<Placement> Arena::place(const Request& request) {
  // A plan holds only if requests go where they went when it was replayed.
  const bool may_wait = request.reuse == Reuse::in_queue_order ||
                        (request.reuse == Reuse::rather_idle && planned_bytes_ > 0);
  std::optional<Placement> placement = place(request, may_wait);
  if (!placement && !may_wait && request.reuse == Reuse::rather_idle &&
      request.may_resort_to_wait && held_bytes_ > 2 * allowance_.need(request.size_bytes)) {
    placement = place(request, true);
  }
  return placement;
}

std::optional<Placement> Arena::place(const Request& request, bool may_wait) {
  const std::uint64_t footprint = spacing_.footprint(request.size_bytes);
  const auto claim = [&](Address start) {
    return (may_wait ||
            hazards_.first_idle(start, start + footprint, footprint, request.timeline)) &&
           ranges_of(Room::planned).take_at(start, footprint);
  };
  if (const std::optional<SlotId> slot = slots_.take(request.size_bytes, claim)) {
    Placement placement = hand_out(slots_.start_of(*slot), request, Room::planned, true);
    placement.slot = slot;
    return placement;
  }
  const Room learned =
      is_small(request.size_bytes) && !mapping_.is_for_all ? Room::small : Room::large;
  // Free room that is part of the plan comes first, so that one miss does not bring on others.
  for (const Room room :
       uses_free_room_ ? std::array{Room::planned, learned} : std::array{learned, Room::planned}) {
    const bool is_planned = room == Room::planned;
    if (is_planned && (planned_bytes_ == 0 || (request.is_strict && !uses_free_room_))) {
      continue;
    }
    if (const std::optional<Address> start = take_room(room, request, may_wait)) {
      return hand_out(*start, request, room,
                      is_planned && uses_free_room_ && *start + footprint <= planned_end_);
    }
  }
  return std::nullopt;
}

std::optional<Address> Arena::take_room(Room room, const Request& request, bool may_wait) {
  const std::uint64_t footprint = spacing_.footprint(request.size_bytes);
  // The top of a hole is the margin of the slot below it, where a small buffer is least in the way.
  const bool is_for_margin = room == Room::planned && has_slots_ && is_small(request.size_bytes);
  // In a pipeline each large buffer is made from the last, which is then freed. At opposite ends
  // of a hole the two leave it in one piece.
  const bool is_stage = room != Room::small && footprint >= held_bytes_ / 32;
  const std::optional<Address> place = ranges_of(room).take_where(footprint, [&](Address start,
                                                                                 Address end) {
    const bool takes_top = is_for_margin || (is_stage && start == last_stage_end_);
    const Address first = takes_top ? end - footprint : start;
    if (may_wait || hazards_.first_idle(first, first + footprint, footprint, request.timeline)) {
      return std::optional(first);
    }
    return hazards_.first_idle(start, end, footprint, request.timeline);
  });
  last_stage_end_ = place && is_stage ? *place + footprint : last_stage_end_;
  return place;
}

Placement Arena::hand_out(Address start, const Request& request, Room room, bool is_foreseen) {
  const std::uint64_t footprint = spacing_.footprint(request.size_bytes);
  allowance_.note_taken(footprint);
  plan_score_ += is_foreseen ? 1 : -1;
  return {.address = start,
          .size_bytes = request.size_bytes,
          .is_foreseen = is_foreseen,
          .room = room,
          .after = hazards_.take(start, start + footprint)};
}

void Arena::vacate(const Placement& placement) {
  const std::uint64_t footprint = spacing_.footprint(placement.size_bytes);
  hazards_.add(placement.address, placement.address + footprint, placement.after);
  ranges_of(placement.room).give(placement.address, footprint);
  allowance_.note_freed(footprint);
  if (placement.slot) {
    slots_.give(*placement.slot);
  }
}

// Numbers come round again only after millions of blocks, and then skip those in use.
std::uint64_t Arena::next_block_number() {
  constexpr std::uint64_t numbers = std::uint64_t{1} << (64 - offset_bits);
  const auto is_in_use = [&](const HeldBlock& held) {
    return block_of(held.start) == blocks_numbered_;
  };
  // Block 0 is the range that is mapped.
  while (blocks_numbered_ == numbers || (blocks_numbered_ == 0 && grows_in_place()) ||
         (has_wrapped_ && std::ranges::any_of(blocks_, is_in_use))) {
    has_wrapped_ = has_wrapped_ || blocks_numbered_ == numbers;
    blocks_numbered_ = blocks_numbered_ == numbers ? 1 : blocks_numbered_ + 1;
  }
  return blocks_numbered_++;
}

// The new block has the old one's number, so the slots in it go on serving.
std::optional<NewBlock> Arena::replace_planned_block(std::uint64_t footprint) {
  std::vector<HeldBlock> outgrown;
  std::ranges::copy_if(blocks_, std::back_inserter(outgrown), [&](const HeldBlock& block) {
    const std::uint64_t bytes = block.end - block.start;
    return block.is_planned && bytes < footprint && 2 * bytes >= footprint;
  });
  std::ranges::sort(outgrown, std::greater{},
                    [](const HeldBlock& block) { return block.end - block.start; });
  for (const HeldBlock& block : outgrown) {
    if (let_go_if_unused(block)) {
      std::erase_if(blocks_, [&](const HeldBlock& held) { return held.start == block.start; });
      planned_bytes_ -= block.end - block.start;
      return NewBlock{.start = block.start,
                      .least_bytes = footprint,
                      .wanted_bytes = footprint,
                      .is_planned = true,
                      .replaced = block.start};
    }
  }
  return std::nullopt;
}

bool Arena::let_go_if_unused(const HeldBlock& block) {
  const std::uint64_t room_bytes = block.end - block.first;
  if (!hazards_.first_idle(block.first, block.end, room_bytes) ||
      !ranges_of(block.room).take_at(block.first, room_bytes)) {
    return false;
  }
  hazards_.take(block.first, block.end);
  held_bytes_ -= block.end - block.start;
  small_bytes_ -= block.room == Room::small ? block.end - block.start : 0;
  return true;
}

NewBlock Arena::growth_for(const Request& request) {
  const std::uint64_t footprint = spacing_.footprint(request.size_bytes);
  if (const auto larger = is_plan_replaceable_ ? replace_planned_block(footprint) : std::nullopt) {
    return *larger;
  }
  const bool is_for_small = is_small(request.size_bytes);
  // So that a great many buffers take few blocks.
  const std::uint64_t least_growth = (held_bytes_ - std::min(held_bytes_, planned_bytes_)) / 32;
  if (grows_in_place() && (!is_for_small || planned_bytes_ > 0 || mapping_.is_for_all)) {
    Address start = ranges_of(growing_room()).start_of_hole_before(mapped_end_);
    if (request.reuse != Reuse::in_queue_order) {
      start = hazards_.first_idle(start, mapped_end_ + footprint, footprint, request.timeline)
                  .value_or(mapped_end_);
    }
    const std::uint64_t lacking = std::max(start + footprint, mapped_end_ + 1) - mapped_end_;
    return {.start = mapped_end_,
            .least_bytes = round_up(lacking, mapping_.page_bytes),
            .wanted_bytes = round_up(std::max(lacking, least_growth), mapping_.page_bytes),
            .room = growing_room(),
            .is_in_place = true};
  }
  const std::uint64_t number = next_block_number();
  const std::uint64_t skipped = spacing_.block_start(number);
  const std::uint64_t room_bytes =
      is_for_small
          ? std::clamp(small_bytes_, smallest_shared_block_bytes, largest_shared_block_bytes)
          : least_growth;
  return {
      .start = make_address(number, 0),
      .least_bytes = skipped + footprint,
      .wanted_bytes = skipped + round_up(std::max(room_bytes, footprint), spacing_.alignment_bytes),
      .room = is_for_small ? Room::small : Room::large};
}

void Arena::add_block(const NewBlock& block, std::uint64_t bytes, const Request& request) {
  const std::uint64_t skipped =
      block.is_in_place || block.is_planned ? 0 : spacing_.block_start(block_of(block.start));
  hold({block.start, block.start + skipped, block.start + bytes, block.room, block.is_planned,
        request.size_bytes});
  planned_bytes_ += block.is_planned ? bytes : 0;
  has_learned_large_ = has_learned_large_ || block.room == Room::large;
  mapped_end_ = block.is_in_place ? block.start + bytes : mapped_end_;
  allowance_.note_growth(request.size_bytes, bytes);
}

void Arena::hold(const HeldBlock& block) {
  blocks_.push_back(block);
  ranges_of(block.room).give(block.first, block.end - block.first);
  held_bytes_ += block.end - block.start;
  small_bytes_ += block.room == Room::small ? block.end - block.start : 0;
}

// Without this, a program whose buffers keep growing would leave a block behind for each size.
std::vector<Address> Arena::trim_blocks(std::uint64_t block_bytes, const Request& request) {
  // A plan that serves fewer requests than it fails is one for other sizes. One in several blocks
  // has no large hole for a miss, so it gives way sooner, though not to one stray request.
  const bool gives_way = plan_score_ <= 0 || (is_plan_replaceable_ && has_learned_large_);
  const bool keeps_plan = !gives_way || block_bytes == 0;
  const std::uint64_t allowed = std::max(allowance_.bytes_beside(block_bytes, request.size_bytes),
                                         keeps_plan ? planned_bytes_ : 0);
  std::vector<Address> trimmed;
  if (held_bytes_ <= allowed) {
    return trimmed;
  }
  // The coming block adds to that hole.
  const Address top_hole = ranges_of(growing_room()).start_of_hole_before(mapped_end_);
  std::erase_if(blocks_, [&](const HeldBlock& block) {
    const bool is_needed =
        (block.is_planned && keeps_plan) ||
        (block_bytes != all_empty_blocks && block.start < mapped_end_ && block.end > top_hole);
    if (held_bytes_ <= allowed || is_needed || !let_go_if_unused(block)) {
      return false;
    }
    allowance_.note_trimmed(block.request_bytes, block.end - block.start);
    trimmed.push_back(block.start);
    return true;
  });
  return trimmed;
}

}  // namespace tactus::optimizer
