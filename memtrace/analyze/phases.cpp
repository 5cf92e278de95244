#include "memtrace/analyze/phases.hpp"

#include <algorithm>

namespace tactus::memtrace {
namespace {

constexpr std::size_t least_iterations = 3;

/// The shortest period of a window of steps, by the failure function of Knuth, Morris and Pratt.
template <typename Name>
std::size_t period_of(Name name, std::size_t first, std::size_t length) {
  std::vector<std::uint32_t> border(length);
  for (std::size_t index = 1; index < length; ++index) {
    std::uint32_t matched = border[index - 1];
    while (matched > 0 && name(first + index) != name(first + matched)) {
      matched = border[matched - 1];
    }
    border[index] = matched + (name(first + index) == name(first + matched) ? 1 : 0);
  }
  return length - border.back();
}

template <typename Time>
SteadyLoop time_loop(Time time, std::size_t first, std::size_t period, std::size_t iterations) {
  constexpr std::size_t most_timed = 100000;
  std::vector<std::uint64_t> durations;
  for (std::size_t index = 1; index < iterations; index += iterations / most_timed + 1) {
    durations.push_back(time(first + index * period) - time(first + (index - 1) * period));
  }
  const auto median = durations.begin() + durations.size() / 2;
  std::ranges::nth_element(durations, median);
  SteadyLoop loop{time(first), time(first + iterations * period - 1), iterations, period, *median};
  for (std::size_t quarter = 0; quarter < loop.quarter_times.size(); ++quarter) {
    loop.quarter_times[quarter] = time(first + (iterations - 1) * quarter / 4 * period);
  }
  return loop;
}

template <typename Name, typename Time>
std::optional<SteadyLoop> find_loop(std::size_t steps, Name name, Time time) {
  constexpr std::size_t longest_window = 1 << 20;
  // A wide window shows the whole iteration and not an inner loop. A narrower one is tried in case
  // start-up or shut-down reaches into it.
  for (std::size_t length = std::min(steps * 3 / 4, longest_window);
       length >= std::max(least_iterations, std::min(steps / 8, longest_window / 8));
       length = length * 2 / 3) {
    std::size_t first = (steps - length) / 2;
    const std::size_t period = period_of(name, first, length);
    if (2 * period > length) {
      continue;
    }
    std::size_t end = first + length;
    while (first > 0 && name(first - 1) == name(first - 1 + period)) {
      --first;
    }
    while (end < steps && name(end) == name(end - period)) {
      ++end;
    }
    const std::size_t iterations = (end - first) / period;
    if (iterations >= least_iterations && 3 * (end - first) >= steps) {
      return time_loop(time, first, period, iterations);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SteadyLoop> find_steady_loop(const trace::Process& process,
                                           const Behaviour& behaviour) {
  const auto& allocations = process.allocations;
  if (behaviour.times.size() > least_iterations) {
    return find_loop(
        behaviour.times.size(), [&](std::size_t step) { return behaviour.names[step]; },
        [&](std::size_t step) { return behaviour.times[step]; });
  }
  return find_loop(
      allocations.size(), [&](std::size_t step) { return allocations[step].made.stack; },
      [&](std::size_t step) { return allocations[step].made.time; });
}

}  // namespace tactus::memtrace
