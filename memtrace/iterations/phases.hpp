#pragma once

#include <algorithm>
#include <array>

#include "memtrace/iterations/loop.hpp"

namespace tactus::memtrace {

/// The steady phase. Start-up is what comes before it, and shut-down what comes after.
struct SteadyLoop {
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  /// When its warm-up had ended, after which hazards count.
  std::uint64_t warm_time = 0;
  std::uint64_t iterations = 0;
  /// Commands, or allocations where there are next to none.
  std::uint64_t steps_per_iteration = 0;
  /// The median.
  std::uint64_t period_ns = 0;
  /// When its first iteration ended, and those at each quarter of the way to its last but one.
  std::array<std::uint64_t, 5> quarter_times{};
};

/// The first iteration is always a warm-up.
inline SteadyLoop steady_phase_of(const Loop& loop, std::uint64_t warm_up) {
  const std::vector<Iteration>& all = loop.iterations;
  const auto warm =
      std::ranges::lower_bound(all, std::max<std::uint64_t>(warm_up, 1), {}, &Iteration::index);
  SteadyLoop steady{all.front().start_time,
                    all.back().end_time,
                    warm == all.end() ? trace::never : warm->start_time,
                    all.size(),
                    loop.steps_per_iteration,
                    loop.period_ns()};
  // The last is left out, since what it releases cannot be told from the shut-down.
  const std::size_t last = std::max<std::size_t>(all.size(), 2) - 2;
  for (std::size_t quarter = 0; quarter < steady.quarter_times.size(); ++quarter) {
    steady.quarter_times[quarter] = all[last * quarter / 4].end_time;
  }
  return steady;
}

}  // namespace tactus::memtrace
