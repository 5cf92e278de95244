#include "memtrace/analyze/timeline.hpp"

#include <algorithm>
#include <set>

namespace tactus::memtrace {
namespace {

/// Unsigned arithmetic wraps, so a fall adds up correctly too.
template <typename Operation>
Levels combine(std::uint64_t time, const Levels& left, const Levels& right, Operation operation) {
  return {time,
          operation(left.requested_bytes, right.requested_bytes),
          {operation(left.held.requested_bytes, right.held.requested_bytes),
           operation(left.held.rounding_bytes, right.held.rounding_bytes),
           operation(left.held.slack_bytes, right.held.slack_bytes)},
          operation(left.fixed_bytes, right.fixed_bytes)};
}

}  // namespace

void Timeline::add(std::uint64_t time, const Levels& from, const Levels& to) {
  changes_.push_back(combine(time, to, from, std::minus{}));
}

std::vector<Levels> Timeline::finish() && {
  std::ranges::stable_sort(changes_, {}, &Levels::time);
  const std::uint64_t start = changes_.empty() ? 0 : changes_.front().time;
  Levels sum;
  for (Levels& change : changes_) {
    sum = combine(change.time - start, sum, change, std::plus{});
    change = sum;
  }
  return std::move(changes_);
}

std::vector<Levels> thin_out(const std::vector<Levels>& moments, std::size_t most) {
  constexpr std::size_t kept_of_each = 3;
  if (moments.size() <= most) {
    return moments;
  }
  const std::size_t stretches = most / kept_of_each;
  std::vector<Levels> kept;
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const auto first = moments.begin() + moments.size() * stretch / stretches;
    const auto end = moments.begin() + moments.size() * (stretch + 1) / stretches;
    const auto real = [](const Levels& levels) { return levels.held.real_bytes(); };
    for (const auto moment :
         std::set{std::ranges::max_element(first, end, {}, &Levels::requested_bytes),
                  std::ranges::max_element(first, end, {}, real), std::prev(end)}) {
      kept.push_back(*moment);
    }
  }
  return kept;
}

}  // namespace tactus::memtrace
