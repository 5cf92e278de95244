#include "allocprobe/inference/latency.hpp"

#include <tuple>

#include "core/base/arithmetic.hpp"

namespace tactus::allocprobe {
namespace {

constexpr std::uint64_t smallest_range_end = 4 * kib;
constexpr std::uint64_t range_ratio = 16;

std::uint64_t range_end_for(std::uint64_t bytes) {
  std::uint64_t end = smallest_range_end;
  while (end < bytes) {
    end *= range_ratio;
  }
  return end;
}

/// The smallest time that this many in a hundred do not exceed.
Nanoseconds percentile(const std::vector<Nanoseconds>& sorted, std::size_t percent) {
  return sorted[round_up(sorted.size() * percent, 100) / 100 - 1];
}

}  // namespace

std::vector<Latency> summarise_timings(const std::vector<Timing>& timings) {
  constexpr std::array operation_names{"allocate", "first_use", "free"};
  std::map<std::tuple<std::uint64_t, bool, Operation>, std::vector<Nanoseconds>> groups;
  for (const Timing& timing : timings) {
    groups[{range_end_for(timing.bytes), timing.moved_memory, timing.operation}].push_back(
        timing.time);
  }
  std::vector<Latency> latencies;
  for (auto& [group, times] : groups) {
    const auto [range_end, moved_memory, operation] = group;
    std::ranges::sort(times);
    latencies.push_back(
        {.operation = operation_names.at(static_cast<std::size_t>(operation)),
         .least_bytes = range_end == smallest_range_end ? 1 : range_end / range_ratio + 1,
         .most_bytes = range_end,
         .moved_memory = moved_memory,
         .samples = times.size(),
         .min = times.front(),
         .p50 = percentile(times, 50),
         .p99 = percentile(times, 99),
         .max = times.back()});
  }
  return latencies;
}

}  // namespace tactus::allocprobe
