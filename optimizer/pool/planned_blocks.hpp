#pragma once

#include "optimizer/footprint.hpp"
#include "optimizer/pool/placement.hpp"

namespace tactus::optimizer {

/// How a plan's range of offsets is divided into the driver's blocks, which are numbered from 0.
class PlannedBlocks {
 public:
  PlannedBlocks(const PlannedPool& plan, Spacing spacing, bool grows_in_place);

  /// By number. It is 0 for a block in which no slot fits on this device.
  const std::vector<std::uint64_t>& sizes() const {
    return sizes_;
  }

  Address address_of(const Slot& slot) const;

  /// Sizes that vary will outgrow a plan with no headroom. Where a block cannot be extended, the
  /// large slots of such a plan have blocks of their own, so that each can make way for a larger.
  bool are_replaceable() const {
    return !cuts_.empty();
  }

 private:
  std::uint64_t block_bytes_;
  std::uint64_t period_bytes_;
  /// The offsets at which replaceable blocks start.
  std::vector<std::uint64_t> cuts_;
  std::vector<std::uint64_t> sizes_;
};

}  // namespace tactus::optimizer
