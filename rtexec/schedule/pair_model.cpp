#include "rtexec/schedule/pair_model.hpp"

#include <algorithm>

namespace tactus::schedule {

PairTimes predict_pair(const Solo& first, const Solo& second) {
  // A device starts all of one kernel's groups before any of the next one's.
  if (first.shares.residency + second.shares.residency > 1) {
    return {first.time, first.time + second.time};
  }
  double slow_down = 1;
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    slow_down = std::max(slow_down,
                         first.shares.used.values[resource] + second.shares.used.values[resource]);
  }
  // Both are slowed alike until the shorter has ended.
  const double delay = std::min(first.time, second.time) * (slow_down - 1);
  return {first.time + delay, second.time + delay};
}

}  // namespace tactus::schedule
