#include "rtexec/graphs/schedulers/pair_model.hpp"

#include <algorithm>
#include <utility>

namespace tactus::schedule {

namespace {

double share_in_a_pair(const Solo& kernel, std::size_t resource) {
  // Mixed instructions reach only this share of the issue slots. Fitted to 28 pairs on an H200.
  constexpr double usable_slots = 0.77;
  const bool is_issue = static_cast<Resource>(resource) == Resource::issue;
  return std::min(1.0, kernel.shares.used.values[resource] / (is_issue ? usable_slots : 1));
}

/// A GPU's units do not share fairly: the earlier kernel keeps its pace, and the other gets what is
/// left of its scarcest resource.
PairTimes favouring(const Solo& favoured, const Solo& other) {
  // Less than this slips in between, however busy a unit is.
  constexpr double always_left = 0.03;
  double pace = 1;
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    const double wanted = share_in_a_pair(other, resource);
    const double left = 1 - share_in_a_pair(favoured, resource);
    pace = wanted > std::max(left, always_left) ? std::min(pace, left / wanted) : pace;
  }
  const bool ends_first = other.time < pace * favoured.time;
  return {favoured.time, ends_first ? other.time / pace : other.time + (1 - pace) * favoured.time};
}

}  // namespace

bool goes_first(const Shares& one, const Shares& other) {
  return std::pair(one.used[Resource::issue], one.used.values) <=
         std::pair(other.used[Resource::issue], other.used.values);
}

PairTimes predict_pair(const Solo& first, const Solo& second) {
  if (!goes_first(first.shares, second.shares)) {
    const PairTimes turned = predict_pair(second, first);
    return {turned.second, turned.first};
  }
  // A device starts all of one kernel's groups before any of the next one's.
  if (first.shares.residency + second.shares.residency > 1) {
    return {first.time, first.time + second.time};
  }
  return favouring(first, second);
}

}  // namespace tactus::schedule
