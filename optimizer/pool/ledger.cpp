#include "optimizer/pool/ledger.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

PoolChannel* Ledger::map_channel(const char* path) {
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) {
    return nullptr;
  }
  struct stat status {};
  void* mapping = MAP_FAILED;
  if (::fstat(file, &status) == 0 && status.st_size >= static_cast<off_t>(sizeof(PoolChannel))) {
    mapping = ::mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  ::close(file);
  return mapping == MAP_FAILED ? nullptr : static_cast<PoolChannel*>(mapping);
}

Ledger::Ledger(PoolChannel& channel) : channel_(channel), program_(own_program()) {
  ++channel_.counters.processes;
}

std::optional<PlannedPool> Ledger::claim_plan(std::uint64_t first_size_bytes) {
  const std::uint64_t context = contexts_++;
  const auto pools = channel_.pools();
  auto chosen = std::ranges::find_if(pools, [&](const ChannelPool& pool) {
    return pool.program == program_ && pool.context == context;
  });
  // A renamed program, or one with more contexts than its trace had, is known by what it asks for.
  if (chosen == pools.end()) {
    chosen = std::ranges::find_if(pools, [&](const ChannelPool& pool) {
      const auto slots = channel_.slots(pool);
      return std::ranges::find(slots, first_size_bytes, &Slot::size_bytes) != slots.end();
    });
  }
  if (chosen == pools.end()) {
    return std::nullopt;
  }
  return PlannedPool{chosen->pool_bytes, channel_.slots(*chosen)};
}

void Ledger::count_served(bool from_slot, bool grew) {
  const bool hit = channel_.has_plan != 0 ? from_slot : !grew;
  ++(hit ? channel_.counters.hits : channel_.counters.misses);
}

void Ledger::count_passed(PassReason reason) {
  ++channel_.counters.passed[static_cast<std::size_t>(reason)];
}

void Ledger::count_launch() {
  ++channel_.counters.launches;
}

void Ledger::block_taken(std::uint64_t bytes) {
  ++channel_.counters.blocks;
  const std::uint64_t held = held_bytes_ += bytes;
  std::uint64_t most = channel_.counters.pool_bytes;
  while (most < held && !channel_.counters.pool_bytes.compare_exchange_weak(most, held)) {
  }
}

void Ledger::block_returned(std::uint64_t bytes) {
  held_bytes_ -= bytes;
}

}  // namespace tactus::optimizer
