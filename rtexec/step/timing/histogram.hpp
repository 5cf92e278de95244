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
  void clear() noexcept;
  Distribution distribution() const;

 private:
  std::vector<Published<std::uint64_t>> counts_;
  Published<Nanoseconds> min_{Nanoseconds::max()};
  Published<Nanoseconds> max_;
};

}  // namespace tactus::rtexec
