#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "memtrace/iterations/loop.hpp"

namespace tactus::memtrace {

/// The steady phase. Start-up is what comes before it, and shut-down what comes after.
struct SteadyLoop {
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  std::uint64_t iterations = 0;
  /// Commands, or allocations where there are next to none.
  std::uint64_t steps_per_iteration = 0;
  /// The median.
  std::uint64_t period_ns = 0;
  /// When its first iteration gave its first command, those at each quarter of the way, and its
  /// last.
  std::array<std::uint64_t, 5> quarter_times{};
  /// When hazards count: in this loop and in each of the process's others, after their warm-ups.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> warm_spans;
  /// For each thread that has a loop of its own, when its set-up and warm-up were over.
  std::map<std::uint16_t, std::uint64_t> warm_times;
};

/// Of the first of a process's loops. Each one's first iteration is always a warm-up.
inline SteadyLoop steady_phase_of(std::span<const Loop> loops, const Calls& calls,
                                  std::uint64_t warm_up) {
  const Loop& loop = loops.front();
  const std::vector<Iteration>& all = loop.iterations;
  SteadyLoop steady{all.front().start_time, all.back().end_time, all.size(),
                    loop.steps_per_iteration, loop.period_ns()};
  for (const Loop& each : loops) {
    const auto warm = std::ranges::lower_bound(each.iterations, std::max<std::uint64_t>(warm_up, 1),
                                               {}, &Iteration::index);
    if (warm != each.iterations.end()) {
      steady.warm_spans.emplace_back(warm->start_time, each.iterations.back().end_time);
      const auto is_in_its_thread = [&](const Iteration& other) {
        return other.thread == warm->thread;
      };
      if (warm->thread && std::ranges::all_of(each.iterations, is_in_its_thread)) {
        std::uint64_t& time =
            steady.warm_times.try_emplace(*warm->thread, trace::never).first->second;
        time = std::min(time, warm->start_time);
      }
    }
  }
  std::ranges::sort(steady.warm_spans);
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
