#include "optimizer/pool/opencl/svm_table.hpp"

namespace tactus::optimizer {

void SvmTable::add(std::shared_ptr<ContextPool> pool, BlockRange<Block> range) {
  const void* const address = range.block->host();
  const std::lock_guard lock(services_.mutex);
  regions_[address] = {std::move(pool), std::move(range)};
}

bool SvmTable::holds(const void* address) {
  const std::lock_guard lock(services_.mutex);
  return regions_.contains(address);
}

bool SvmTable::free(const void* address) {
  return end(address, true);
}

void SvmTable::free_in_queue(const void* address) {
  end(address, false);
}

// Even clSVMFree is not taken at its word, since a driver may wait for commands or free it later.
bool SvmTable::end(const void* address, bool is_over) {
  std::unique_lock lock(services_.mutex);
  const auto freed = regions_.extract(address);
  lock.unlock();
  if (!freed) {
    return false;
  }
  const Region& region = freed.mapped();
  if (region.pool->is_inherited()) {
    return true;
  }
  attempt([&] {
    const FenceSet uses = region.pool->order().svm_uses();
    // Behind a command that lasts, such as a kernel that serves the host, none would become idle.
    const bool is_surplus =
        is_over && !region.range.placement.is_foreseen && region.pool->holds_too_much_svm();
    if (region.mappings == 0 && !services_.has_unseen_commands && !is_surplus) {
      region.pool->take_back(region.range, uses);
    } else if (is_over) {
      region.pool->discard_svm(region.range.placement);
    }
  });
  return true;
}

void SvmTable::note_enqueued(const Command& command, QueueState& queue,
                             const std::unique_lock<GuestMutex>& /*held*/) {
  for (const Use& use : command.uses) {
    const auto after = use.is_address ? regions_.upper_bound(use.memory) : regions_.begin();
    if (after == regions_.begin()) {
      continue;
    }
    auto& [start, region] = *std::prev(after);
    const auto offset =
        reinterpret_cast<std::uintptr_t>(use.memory) - reinterpret_cast<std::uintptr_t>(start);
    if (offset >= region.range.placement.size_bytes) {
      continue;
    }
    if (!command.is_complete_on_return()) {
      queue.last_svm_use = ++queue.submitted;
    }
    region.mappings += command.kind == CommandKind::map ? 1 : 0;
    region.mappings -= command.kind == CommandKind::unmap ? 1 : 0;
  }
}

}  // namespace tactus::optimizer
