#pragma once

// Policies are found by elimination: every combination is replayed over what the driver did, and
// dropped at the first address or counter reading that it gets wrong.

#include "allocprobe/inference/observations.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

class Elimination {
 public:
  /// `sizes` gives all but the policies.
  explicit Elimination(const model::Rules& sizes);

  /// The history must start from an allocator that holds nothing.
  void confront(const History& history);
  /// Whether more histories could still narrow it down.
  bool is_open() const;
  /// A policy is known if all survivors agree on it.
  void conclude(Profile& profile) const;

 private:
  void conclude_on(const Property& property, Profile& profile) const;

  std::vector<model::Rules> survivors_;
  std::size_t combinations_ = 0;
  std::size_t operations_ = 0;
  bool saw_addresses_ = false;
  /// Once nothing explains a history, the survivors are those that came furthest in it.
  bool all_failed_ = false;
};

}  // namespace tactus::allocprobe
