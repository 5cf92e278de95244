#pragma once

#include "core/formats/shares.hpp"

namespace tactus::schedule {

/// A kernel as it runs alone.
struct Solo {
  double time = 0;
  Shares shares;
};

struct PairTimes {
  /// From their common start until each has ended.
  double first = 0;
  double second = 0;

  double both() const {
    return first > second ? first : second;
  }
};

/// Of a pair, the one that takes fewer issue slots is launched first, since it would otherwise
/// starve.
bool goes_first(const Shares& one, const Shares& other);

/// Two kernels that are launched on two queues, in that order. See docs/classify.md.
PairTimes predict_pair(const Solo& first, const Solo& second);

}  // namespace tactus::schedule
