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
  /// When its first iteration gave its first command, those at each quarter of the way, and its
  /// last.
  std::array<std::uint64_t, 5> quarter_times{};
};

/// The first iteration is always a warm-up.
inline SteadyLoop steady_phase_of(const Loop& loop, const Calls& calls, std::uint64_t warm_up) {
  const std::vector<Iteration>& all = loop.iterations;
  const auto warm =
      std::ranges::lower_bound(all, std::max<std::uint64_t>(warm_up, 1), {}, &Iteration::index);
  SteadyLoop steady{all.front().start_time,
                    all.back().end_time,
                    warm == all.end() ? trace::never : warm->start_time,
                    all.size(),
                    loop.steps_per_iteration,
                    loop.period_ns()};
  for (std::size_t quarter = 0; quarter < steady.quarter_times.size(); ++quarter) {
    const Iteration& iteration = all[(all.size() - 1) * quarter / 4];
    // What the first allocates before its first command cannot be told from the start-up.
    std::size_t place = calls.first_from(iteration.start_time);
    while (place < calls.all.size() && calls.all[place].time < iteration.end_time &&
           !calls.all[place].is_operation()) {
      ++place;
    }
    steady.quarter_times[quarter] =
        place < calls.all.size() ? calls.all[place].time : iteration.end_time;
  }
  return steady;
}

}  // namespace tactus::memtrace
