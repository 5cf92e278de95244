#pragma once

// The driver knows only the pool's blocks. These make its answers about an address those that a
// buffer of its own would get.

#include "core/interpose/cuda/requests.hpp"
#include "optimizer/pool/cuda/memory_table.hpp"

namespace tactus::optimizer {

constexpr int synchronises_copies_key = 6;

inline void correct_attribute(const MemoryTable::Allocation& buffer, int key, void* answer) {
  constexpr int context_key = 1;
  constexpr int buffer_id_key = 7;
  constexpr int range_start_key = 11;
  constexpr int range_size_key = 12;
  constexpr int memory_pool_key = 17;
  if (answer == nullptr) {
    return;
  }
  if (key == buffer_id_key) {
    *static_cast<std::uint64_t*>(answer) = buffer.id;
  } else if (key == range_start_key) {
    *static_cast<std::uint64_t*>(answer) = buffer.start;
  } else if (key == range_size_key) {
    *static_cast<std::uint64_t*>(answer) = buffer.size_bytes;
  } else if (buffer.is_mapped && key == context_key) {
    *static_cast<Handle*>(answer) = buffer.context;
  } else if (buffer.is_mapped && key == memory_pool_key) {
    *static_cast<Handle*>(answer) = buffer.memory_pool;
  } else if (buffer.synchronises_copies && key == synchronises_copies_key) {
    *static_cast<bool*>(answer) = true;
  }
}

inline void correct_answer(const MemoryTable::Allocation& buffer, const cuda::QueryRange& query) {
  if (query.start != nullptr) {
    *query.start = buffer.start;
  }
  if (query.bytes != nullptr) {
    *query.bytes = buffer.size_bytes;
  }
}

inline void correct_answer(const MemoryTable::Allocation& buffer,
                           const cuda::QueryAttribute& query) {
  correct_attribute(buffer, query.key, query.value);
}

inline void correct_answer(const MemoryTable::Allocation& buffer,
                           const cuda::QueryAttributes& query) {
  for (unsigned index = 0; index < query.count; ++index) {
    correct_attribute(buffer, query.keys[index], query.values[index]);
  }
}

// For the runtime's own allocations the driver never reports this flag, asked for or not.
inline void correct_answer(const MemoryTable::Allocation& /*buffer*/,
                           const cuda::QueryHostFlags& query) {
  *query.flags &= ~cuda::portable;
}

}  // namespace tactus::optimizer
