#pragma once

#include <cstdint>
#include <map>

#include "core/base/arithmetic.hpp"

namespace tactus::device::sim {

struct AllocatorSettings {
  std::uint64_t granularity_bytes = 512;
  std::uint64_t pool_bytes = 2 * mib;
  std::uint64_t large_multiple_bytes = 2 * mib;
  std::uint64_t large_overhead_bytes = 0;
  /// Whether a buffer takes memory only at its first use.
  bool lazy = false;
};

/// A driver's allocator in miniature: first fit in pools, and a mapping for each large request.
/// It shares no code with the model in a profile, so that the two can check each other.
class Allocator {
 public:
  explicit Allocator(const AllocatorSettings& settings) : settings_(settings) {}

  std::uint64_t allocate(std::uint64_t bytes);
  void release(std::uint64_t address);
  std::uint64_t used_bytes() const;

 private:
  struct Mapping {
    std::uint64_t size = 0;
    bool pooled = false;
    /// Address to size.
    std::map<std::uint64_t, std::uint64_t> blocks;
  };

  std::uint64_t add_mapping(std::uint64_t size, bool pooled, std::uint64_t first_block);

  AllocatorSettings settings_;
  std::map<std::uint64_t, Mapping> mappings_;
  std::uint64_t next_address_ = gib;
};

}  // namespace tactus::device::sim
