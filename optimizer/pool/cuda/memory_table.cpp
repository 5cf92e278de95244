#include "optimizer/pool/cuda/memory_table.hpp"

namespace tactus::optimizer {

MemoryTable::Allocation& MemoryTable::add(std::uint64_t start, std::uint64_t bytes, Handle context,
                                          bool is_on_host, bool is_exposed) {
  Allocation& allocation = allocations_[start];
  uncount(allocation);
  allocation.start = start;
  allocation.size_bytes = bytes;
  allocation.context = context;
  allocation.is_on_host = is_on_host;
  allocation.is_exposed = is_exposed;
  allocation.id = ++last_id_;
  exposed_ += is_exposed ? 1 : 0;
  if (is_on_host && !is_exposed) {
    unexposed_ends_[start] = start + bytes;
  }
  return allocation;
}

MemoryTable::Allocation& MemoryTable::add_pooled(std::uint64_t start, std::uint64_t bytes,
                                                 Handle context, MemoryKind pool,
                                                 Placement&& placement) {
  const MemoryTraits& traits = traits_of(pool);
  // Memory that migrates between the host and the device is there for kernels.
  const bool is_exposed = traits.is_host_visible && !traits.is_on_host;
  Allocation& allocation = add(start, bytes, context, traits.is_host_visible, is_exposed);
  allocation.pool = pool;
  allocation.placement = std::move(placement);
  return allocation;
}

void MemoryTable::add_host_memory(std::uint64_t start, std::uint64_t bytes, Handle context,
                                  bool is_exposed) {
  add(start, bytes, context, true, is_exposed).pool.reset();
}

const MemoryTable::Allocation* MemoryTable::find(std::uint64_t address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) {
    return nullptr;
  }
  const Allocation& before = std::prev(after)->second;
  return address - before.start < before.size_bytes ? &before : nullptr;
}

MemoryTable::Allocation* MemoryTable::find(std::uint64_t address) {
  return const_cast<Allocation*>(std::as_const(*this).find(address));
}

MemoryTable::Allocation MemoryTable::remove(std::uint64_t start) {
  const auto entry = allocations_.find(start);
  Allocation removed = std::move(entry->second);
  allocations_.erase(entry);
  uncount(removed);
  return removed;
}

void MemoryTable::remove_all_of(Handle context) {
  std::erase_if(allocations_, [&](const auto& entry) {
    if (entry.second.context == context) {
      uncount(entry.second);
    }
    return entry.second.context == context;
  });
}

void MemoryTable::uncount(const Allocation& allocation) {
  if (allocation.is_exposed) {
    --exposed_;
  } else if (allocation.is_on_host) {
    unexposed_ends_.erase(allocation.start);
  }
}

void MemoryTable::expose_within_bounds(std::uint64_t address) {
  const auto found = std::prev(unexposed_ends_.upper_bound(address));
  if (address < found->second) {
    allocations_.at(found->first).is_exposed = true;
    ++exposed_;
    unexposed_ends_.erase(found);
  }
}

void MemoryTable::expose_all() {
  while (has_unexposed()) {
    expose_within_bounds(unexposed_ends_.begin()->first);
  }
}

void MemoryTable::add_block(std::uint64_t start, std::uint64_t bytes) {
  if (bytes > 0) {
    block_ends_[start] = start + bytes;
  }
}

void MemoryTable::remove_block(std::uint64_t start) {
  block_ends_.erase(start);
}

bool MemoryTable::is_out_of_bounds(std::uint64_t address, std::uint64_t bytes) const {
  const auto after = block_ends_.upper_bound(address);
  if (bytes == 0 || after == block_ends_.begin() || address >= std::prev(after)->second) {
    return false;
  }
  const Allocation* const found = find(address);
  return found == nullptr || bytes > found->start + found->size_bytes - address;
}

}  // namespace tactus::optimizer
