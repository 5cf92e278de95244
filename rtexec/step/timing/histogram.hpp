#pragma once

#include "core/base/clock.hpp"
#include "rtexec/step/timing/published.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

/// Counts times in bins under 0.8% wide. Its memory is fixed, however long a loop runs. One
/// thread adds; any may take the distribution meanwhile.
class Histogram {
 public:
  Histogram();

  void add(Nanoseconds time) noexcept;
  /// Brings what the next `add` is likely to touch into the cache.
  void prefetch() const noexcept;
  void clear() noexcept;
  Distribution distribution() const;

 private:
  std::vector<Published<std::uint64_t>> counts_;
  std::size_t latest_bin_ = 0;
  Published<Nanoseconds> min_{Nanoseconds::max()};
  Published<Nanoseconds> max_;
};

}  // namespace tactus::rtexec
