#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/model/rules.hpp"

namespace tactus::device::sim {

/// A driver's allocator in miniature, for every layout but the C library's heap. It shares no
/// code with the model in a profile, so that the two can check each other.
class Allocator {
 public:
  explicit Allocator(model::Rules rules) : rules_(std::move(rules)) {}

  std::uint64_t allocate(std::uint64_t bytes);
  void release(std::uint64_t address);
  std::uint64_t used_bytes() const;

 private:
  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t bytes = 0;
    bool is_free = true;
    std::uint64_t freed_at = 0;
  };

  struct Pool {
    std::size_t size_class = 0;
    /// In order of address, with no gap.
    std::vector<Segment> segments;
    std::uint64_t rover = 0;

    std::uint64_t used_bytes() const;
  };

  struct Spot {
    Pool* pool = nullptr;
    std::size_t index = 0;

    Segment& segment() const {
      return pool->segments[index];
    }
  };

  bool is_one_heap() const;
  std::uint64_t new_address();
  std::uint64_t block_bytes(std::uint64_t bytes) const;
  std::vector<Spot> spots_in(Pool& pool, std::uint64_t bytes) const;
  std::vector<Pool*> pools_to_search(std::size_t size_class, std::uint64_t bytes);
  Spot pick(const std::vector<Spot>& spots, std::uint64_t rover) const;
  Spot find_spot(std::size_t size_class, std::uint64_t bytes);
  void join_neighbours(Pool& pool, std::size_t index) const;
  void retire(std::size_t pool_index);
  std::uint64_t chunks_in_use() const;

  model::Rules rules_;
  /// In order of age, which is also the order of address.
  std::vector<Pool> pools_;
  std::map<std::size_t, std::uint64_t> rover_of_class_;
  std::map<std::uint64_t, std::uint64_t> mappings_;
  std::uint64_t regions_made_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace tactus::device::sim
