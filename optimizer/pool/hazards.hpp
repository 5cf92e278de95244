#pragma once

// Freed memory may still be in use by commands in flight. These types remember by which.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/suballoc/address.hpp"

namespace tactus::optimizer {

/// How far one queue or stream has come, counted in the commands that the pool follows.
struct Timeline {
  std::uint64_t submitted = 0;
  /// Every command up to this one is known to be complete.
  std::uint64_t completed = 0;
};

/// A point on a queue's timeline.
struct Fence {
  std::shared_ptr<Timeline> timeline;
  std::uint64_t command = 0;

  bool passed() const {
    return timeline->completed >= command;
  }
};

/// At most one fence for each queue: a later point on a timeline stands for all before it.
class FenceSet {
 public:
  void add(const Fence& fence);
  void add(const FenceSet& others);
  /// Moves the fence on that timeline forward, and says whether there is one. Unlike `add` it
  /// counts no reference, which shows in the cost of a launch.
  bool advance(const Timeline& timeline, std::uint64_t command);
  void drop_passed();
  /// A fence on `own` counts as passed.
  bool passed(const Timeline* own = nullptr) const;

  const std::vector<Fence>& fences() const {
    return fences_;
  }

 private:
  std::vector<Fence> fences_;
};

/// For each free range, the fences that must pass before anything else may touch it.
class HazardMap {
 public:
  /// The range must hold no hazard yet.
  void add(Address start, Address end, FenceSet fences);
  /// Moves the hazards of a range out, for its next owner to wait on.
  FenceSet take(Address start, Address end);
  /// The first place for `size` bytes between `start` and `end` that nothing in flight uses, except
  /// on `own`.
  std::optional<Address> first_idle(Address start, Address end, std::uint64_t size,
                                    const Timeline* own = nullptr) const;

 private:
  struct Hazard {
    Address end = 0;
    FenceSet fences;
  };

  using Map = std::map<Address, Hazard>;

  Map::const_iterator first_ending_after(Address address) const;

  Map hazards_;
};

}  // namespace tactus::optimizer
