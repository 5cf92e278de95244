#pragma once

#include "memtrace/analyze/behaviour.hpp"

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
  /// When its first iteration began, those at each quarter of the way, and its last.
  std::array<std::uint64_t, 5> quarter_times{};
};

/// The longest run in which the process repeats one series of commands, if that is a third of them.
std::optional<SteadyLoop> find_steady_loop(const trace::Process& process,
                                           const Behaviour& behaviour);

}  // namespace tactus::memtrace
