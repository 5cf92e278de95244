#pragma once

// What an allocation in a trace amounts to.

#include <string_view>

#include "core/formats/profile.hpp"
#include "core/formats/trace_reader.hpp"

namespace tactus::memtrace {

inline std::string_view ordinary_kind(const trace::Context& context) {
  switch (context.api) {
    case trace::Api::cuda:
      return traits_of(MemoryKind::device).profile_name;
    case trace::Api::opencl:
      break;
  }
  return traits_of(MemoryKind::buffer).profile_name;
}

inline std::string_view profile_kind(const trace::Allocation& allocation) {
  const trace::AllocationRecord& made = allocation.made;
  if (made.kind == MemoryKind::buffer && made.storage == trace::Storage::special) {
    return traits_of(MemoryKind::host_pointer).profile_name;
  }
  return traits_of(made.kind).profile_name;
}

/// The bytes that it adds: none for a sub-buffer, or for an image over a buffer.
inline std::uint64_t own_bytes(const trace::Allocation& allocation) {
  return allocation.made.storage == trace::Storage::parent ? 0 : allocation.made.size_bytes;
}

/// For one that is never released. A pooled buffer counts in place of the pool's block.
inline std::uint64_t leaked_bytes(const trace::Process& process,
                                  const trace::Allocation& allocation) {
  const std::uint64_t parent = allocation.made.parent;
  const bool is_pooled = parent != 0 && process.allocations[parent - 1].released != trace::never;
  return is_pooled ? allocation.made.size_bytes : own_bytes(allocation);
}

inline bool takes_driver_memory(const trace::Process& process,
                                const trace::Allocation& allocation) {
  const trace::AllocationRecord& made = allocation.made;
  const bool used_in_place =
      made.storage == trace::Storage::program &&
      (process.contexts[made.context].is_cpu || made.kind == MemoryKind::registered);
  return !used_in_place && made.storage != trace::Storage::parent;
}

/// What a process still holds goes back when it ends.
inline std::uint64_t or_process_end(std::uint64_t time, const trace::Process& process) {
  return time == trace::never ? process.end_time + 1 : time;
}

inline bool is_live_at(const trace::Process& process, const trace::Allocation& allocation,
                       std::uint64_t time) {
  return allocation.made.time <= time && time < or_process_end(allocation.released, process);
}

}  // namespace tactus::memtrace
