#pragma once

#include "optimizer/pool/allowance.hpp"

namespace tactus::optimizer {

/// As an Arena, for objects that cannot share a block. Each is a block of its own, and serves the
/// requests of its shape that are no larger.
class ObjectCache {
 public:
  static bool grows_in_place() {
    return false;
  }

  static std::vector<NewBlock> blocks_of(const PlannedPool& plan);
  void add_plan(const PlannedPool& plan);

  std::optional<Placement> place(const Request& request);
  void vacate(const Placement& placement);
  /// For an object that must not be handed out again.
  void forget(const Placement& placement);

  NewBlock growth_for(const Request& request);
  void add_block(const NewBlock& block, std::uint64_t bytes, const Request& request);
  std::vector<Address> trim_blocks(std::uint64_t block_bytes, const Request& request);

  std::uint64_t held_bytes() const {
    return held_bytes_;
  }

  bool is_over_allowance() const {
    return held_bytes_ > planned_bytes_ + allowance_.bytes_beside(0, 0);
  }

 private:
  struct Object {
    ObjectShape shape;
    std::uint64_t bytes = 0;
    bool is_planned = false;
    FenceSet after;
  };

  void hold(Address address, Object object);

  std::map<Address, Object> objects_;
  /// Those that the program does not hold, by shape and size.
  std::multimap<std::pair<ObjectShape, std::uint64_t>, Address> unused_;
  Allowance allowance_;
  Address next_address_ = 0;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t planned_bytes_ = 0;
};

}  // namespace tactus::optimizer
