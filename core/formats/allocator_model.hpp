#pragma once

#include <unordered_map>

#include "core/formats/profile.hpp"
#include "core/suballoc/range_allocator.hpp"

namespace tactus {

/// What a profile means: replays requests and gives the bytes that the driver would hold.
/// An unknown property costs nothing here, so the result is then a lower bound.
class AllocatorModel {
 public:
  explicit AllocatorModel(const Profile& profile);

  /// Whether the profile knows enough for the result to be more than a lower bound.
  static bool can_predict(const Profile& profile);

  void allocate(std::uint64_t id, std::uint64_t bytes);
  void release(std::uint64_t id);
  std::uint64_t real_bytes() const;

 private:
  enum class Home { own_mapping, heap, pool };

  struct Charge {
    Home home = Home::own_mapping;
    std::uint64_t bytes = 0;
    Address address = 0;
  };

  Address take_from_pools(std::uint64_t bytes);

  std::uint64_t granularity_bytes_;
  std::uint64_t pool_bytes_;
  std::uint64_t large_multiple_bytes_;
  std::uint64_t large_overhead_bytes_;
  bool fixed_pools_;

  std::unordered_map<std::uint64_t, Charge> charges_;
  RangeAllocator pool_room_;
  std::uint64_t pools_made_ = 0;
  std::uint64_t mapped_bytes_ = 0;
  std::uint64_t heap_bytes_ = 0;
};

}  // namespace tactus
