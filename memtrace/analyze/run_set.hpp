#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/formats/trace_records.hpp"

namespace tactus::memtrace {

inline bool covers(const trace::ExtentRecord& outer, const trace::ExtentRecord& inner) {
  return outer.offset <= inner.offset && inner.offset + inner.bytes <= outer.offset + outer.bytes;
}

/// Runs of bytes in one buffer that do not overlap. Forgetting one can only hide a finding, so the
/// set stays small by refusing more.
class RunSet {
 public:
  using Run = trace::ExtentRecord;

  std::span<const Run> all() const {
    return runs_;
  }

  std::span<const Run> overlapping(const Run& run) const {
    const auto first = std::ranges::partition_point(
        runs_, [&](const Run& held) { return held.offset + held.bytes <= run.offset; });
    const auto last = std::partition_point(
        first, runs_.end(), [&](const Run& held) { return held.offset < run.offset + run.bytes; });
    return {first, last};
  }

  /// Whether every byte of it is in the set.
  bool holds(const Run& run) const {
    std::uint64_t reached = run.offset;
    for (const Run& held : overlapping(run)) {
      reached = held.offset <= reached ? held.offset + held.bytes : reached;
    }
    return run.bytes > 0 && reached >= run.offset + run.bytes;
  }

  bool holds_same_bytes(const Run& run) const {
    const std::span<const Run> held = overlapping(run);
    return held.size() == 1 && run.digest != 0 && held[0].digest == run.digest &&
           covers(held[0], run) && covers(run, held[0]);
  }

  /// Forgets the whole of each run that this one touches.
  void drop(const Run& run) {
    const std::span<const Run> held = overlapping(run);
    const auto first = runs_.begin() + (held.data() - runs_.data());
    runs_.erase(first, first + std::ssize(held));
  }

  void put(const Run& run) {
    constexpr std::size_t most_runs = 256;
    drop(run);
    if (run.bytes > 0 && runs_.size() < most_runs) {
      runs_.insert(std::ranges::upper_bound(runs_, run.offset, {}, &Run::offset), run);
    }
  }

 private:
  std::vector<Run> runs_;
};

}  // namespace tactus::memtrace
