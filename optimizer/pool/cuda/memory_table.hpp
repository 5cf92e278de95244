#pragma once

#include <map>

#include "core/base/node_recycler.hpp"
#include "core/interpose/events.hpp"
#include "optimizer/pool/placement.hpp"

namespace tactus::optimizer {

/// What the program holds of CUDA's memory: all that is pooled, and all that the host can reach.
/// Not thread-safe.
class MemoryTable {
 public:
  struct Allocation {
    std::uint64_t start = 0;
    std::uint64_t size_bytes = 0;
    Handle context = nullptr;
    /// Empty if it came from the driver.
    std::optional<MemoryKind> pool;
    Placement placement;
    bool is_on_host = false;
    /// Whether kernels may know its address, if it is on the host.
    bool is_exposed = false;
    /// Whether the pool has it from virtual memory, of which the driver gives other answers.
    bool is_mapped = false;
    bool synchronises_copies = false;
    /// Those that managed memory was asked for with.
    unsigned flags = 0;
    /// The driver's pool that stream-ordered memory was asked of.
    Handle memory_pool = nullptr;
    std::uint64_t id = 0;
  };

  Allocation& add_pooled(std::uint64_t start, std::uint64_t bytes, Handle context, MemoryKind pool,
                         Placement&& placement);
  /// For memory that the driver gave, and that the host can reach.
  void add_host_memory(std::uint64_t start, std::uint64_t bytes, Handle context, bool is_exposed);
  /// The one that holds this address, or null.
  const Allocation* find(std::uint64_t address) const;
  Allocation* find(std::uint64_t address);
  /// There must be one that starts there.
  Allocation remove(std::uint64_t start);
  void remove_all_of(Handle context);

  /// Does nothing unless the address is in host memory.
  void expose(std::uint64_t address) {
    // Each word of each launch comes here, and few are anywhere near such memory.
    if (!unexposed_ends_.empty() && address >= unexposed_ends_.begin()->first &&
        address < unexposed_ends_.rbegin()->second) {
      expose_within_bounds(address);
    }
  }

  void expose_all();

  bool has_exposed() const {
    return exposed_ > 0;
  }

  bool has_unexposed() const {
    return !unexposed_ends_.empty();
  }

  void add_block(std::uint64_t start, std::uint64_t bytes);
  void remove_block(std::uint64_t start);
  /// Whether these bytes start in one of the pool's blocks, and are not all one allocation's. The
  /// driver would refuse them, but sees only the block.
  bool is_out_of_bounds(std::uint64_t address, std::uint64_t bytes) const;

 private:
  /// Replaces any that starts there. It is filled in place, because a copy shows in a request's
  /// cost.
  Allocation& add(std::uint64_t start, std::uint64_t bytes, Handle context, bool is_on_host,
                  bool is_exposed);
  void expose_within_bounds(std::uint64_t address);
  void uncount(const Allocation& allocation);

  NodeRecycler nodes_;
  std::pmr::map<std::uint64_t, Allocation> allocations_{&nodes_};
  std::map<std::uint64_t, std::uint64_t> block_ends_;
  /// Of the allocations on the host that kernels cannot know yet, by their starts.
  std::pmr::map<std::uint64_t, std::uint64_t> unexposed_ends_{&nodes_};
  std::uint64_t exposed_ = 0;
  // Far above the driver's own.
  std::uint64_t last_id_ = std::uint64_t{1} << 62;
};

}  // namespace tactus::optimizer
