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

/// Two kernels that are launched at once on two queues. See docs/classify.md.
PairTimes predict_pair(const Solo& first, const Solo& second);

}  // namespace tactus::schedule
