#pragma once

#include "core/base/clock.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

/// Counts times in bins under 0.8% wide. Its memory is fixed, however long a loop runs.
class Histogram {
 public:
  Histogram();

  void add(Nanoseconds time) noexcept;
  void clear() noexcept;
  Distribution distribution() const;

 private:
  std::vector<std::uint64_t> counts_;
  std::uint64_t total_ = 0;
  Nanoseconds min_ = Nanoseconds::max();
  Nanoseconds max_{0};
};

}  // namespace tactus::rtexec
