#include "optimizer/pool/ledger.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::optimizer {
namespace {

std::uint64_t own_program() {
  const std::string path = executable_path();
  return digest(std::string_view(path).substr(path.rfind('/') + 1));
}

}  // namespace

Ledger::Ledger(PoolChannel& channel, NoteRequest note_request)
    : channel_(channel), note_request_(note_request), program_(own_program()) {
  ++channel_.counters.processes;
}

PlannedPool Ledger::claim_plan(MemoryKind memory, std::uint64_t first_size_bytes,
                               std::uint64_t largest_block_bytes) {
  const std::uint64_t context = contexts_.at(index_of(memory))++;
  const auto pools = channel_.read(channel_.pools);
  auto chosen = std::ranges::find_if(pools, [&](const ChannelPool& pool) {
    return pool.program == program_ && pool.memory == memory && pool.context == context;
  });
  // A renamed program, or one with more contexts than its trace had, is known by what it asks for.
  if (chosen == pools.end()) {
    chosen = std::ranges::find_if(pools, [&](const ChannelPool& pool) {
      const auto is_for_it = [&](const Slot& slot) {
        return first_size_bytes == slot.size_bytes ||
               (slot.least_bytes != 0 && first_size_bytes >= slot.least_bytes &&
                first_size_bytes < slot.size_bytes);
      };
      const auto holds_it = [&](const PlannedObject& object) {
        return first_size_bytes <= object.size_bytes;
      };
      return pool.memory == memory && (std::ranges::any_of(channel_.read(pool.slots), is_for_it) ||
                                       std::ranges::any_of(channel_.read(pool.objects), holds_it) ||
                                       (pool.uses_free_room && pool.slots.count == 0));
    });
  }
  if (chosen == pools.end() || largest_block_bytes == 0) {
    return {};
  }
  return {chosen->pool_bytes,
          std::min(chosen->block_bytes, largest_block_bytes),
          channel_.read(chosen->slots),
          channel_.read(chosen->unpooled_sizes),
          channel_.read(chosen->objects),
          chosen->uses_free_room,
          settings().may_grow_freely()};
}

bool Ledger::has_headroom() const {
  return std::ranges::any_of(channel_.read(channel_.pools),
                             [](const ChannelPool& pool) { return pool.uses_free_room; });
}

void Ledger::count_served(const Placement& placement, bool grew) {
  // Another thread may free a request's slot while the pool is taking a block for it.
  const bool hit = !grew && (placement.is_foreseen || !settings().has_plan);
  ++(hit ? channel_.counters.hits : channel_.counters.misses);
  if (!hit && settings().names_misses) {
    note_request_(placement.size_bytes, false);
  }
}

void Ledger::count_passed(PassReason reason) {
  ++channel_.counters.passed[static_cast<std::size_t>(reason)];
}

void Ledger::count_refused(std::uint64_t size_bytes) {
  ++channel_.counters.refused;
  warn_once(settings().strict ? "a request is not in the plan, and --strict refuses it"
                              : "a request does not fit within --limit, and is refused");
  note_request_(size_bytes, true);
}

std::uint64_t Ledger::reserve(std::uint64_t least_bytes, std::uint64_t wanted_bytes) {
  std::uint64_t held = held_bytes_;
  for (;;) {
    const std::uint64_t left = settings().limit_bytes - held;
    const std::uint64_t bytes = wanted_bytes <= left ? wanted_bytes : least_bytes;
    if (bytes > left) {
      return 0;
    }
    if (held_bytes_.compare_exchange_weak(held, held + bytes)) {
      return bytes;
    }
  }
}

void Ledger::block_taken() {
  ++channel_.counters.blocks;
  const std::uint64_t held = held_bytes_;
  std::uint64_t most = channel_.counters.pool_bytes;
  while (most < held && !channel_.counters.pool_bytes.compare_exchange_weak(most, held)) {
  }
}

void Ledger::give_back(std::uint64_t bytes) {
  held_bytes_ -= bytes;
}

}  // namespace tactus::optimizer
