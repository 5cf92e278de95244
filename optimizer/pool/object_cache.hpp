#pragma once

#include "core/base/arithmetic.hpp"
#include "optimizer/pool/allowance.hpp"

namespace tactus::optimizer {

/// An object that is far larger than a request would soon be missed by one of its own size.
constexpr bool are_of_like_size(std::uint64_t smaller_bytes, std::uint64_t larger_bytes) {
  return larger_bytes / 4 <= smaller_bytes + kib;
}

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

  std::vector<PlannedObject> objects() const;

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
    /// The largest request that the plan has it for. Zero if it is no part of the plan.
    std::uint64_t foreseen_bytes = 0;
    FenceSet after;
  };

  using Unused = std::multimap<std::pair<ObjectShape, std::uint64_t>, Address>;

  void hold(Address address, Object object);
  bool may_lend(std::uint64_t object_bytes, std::uint64_t request_bytes) const;
  /// Lets go of the idle object that one of this request's size makes needless, if there is one.
  void replace_outgrown(const Request& request, NewBlock& block);
  Unused::iterator let_go(Unused::iterator entry);

  std::map<Address, Object> objects_;
  /// Those that the program does not hold, by shape and size.
  Unused unused_;
  Allowance allowance_;
  Address next_address_ = 0;
  std::uint64_t held_bytes_ = 0;
  /// By which the objects that the program holds exceed its requests.
  std::uint64_t spare_bytes_ = 0;
  std::uint64_t largest_bytes_ = 0;
  std::uint64_t planned_bytes_ = 0;
  bool is_plan_replaceable_ = false;
};

}  // namespace tactus::optimizer
