#pragma once

// Memory that a framework's pool or a library holds for itself. The program neither asks for it
// nor can release it, so it is no leak, and its lifetime is not the program's to change.

#include "memtrace/analyze/symbolizer.hpp"

namespace tactus::memtrace {

struct Holder {
  std::string_view name;
  /// How to turn a pool off. Empty for a library, whose own buffers hide none of the program's.
  std::string_view how_to_disable;

  bool is_pool() const {
    return !how_to_disable.empty();
  }
};

/// For each of the process's allocations, its holder, or null if it is the program's.
std::vector<const Holder*> find_holders(const trace::Process& process, const Symbolizer& symbols);

/// What one holder has taken, over all processes.
struct HeldMemory {
  const Holder* holder = nullptr;
  std::uint64_t allocations = 0;
  std::uint64_t bytes = 0;
  /// The part that it never released.
  std::uint64_t kept_allocations = 0;
  std::uint64_t kept_bytes = 0;
};

/// Takes the holders of each process. The one that took most comes first.
std::vector<HeldMemory> sum_held_memory(const trace::Trace& trace,
                                        const std::vector<std::vector<const Holder*>>& holders);

/// What the user should know of it, or nothing.
std::optional<std::string> note_on(const HeldMemory& held);

}  // namespace tactus::memtrace
