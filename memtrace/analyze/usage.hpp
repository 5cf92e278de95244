#pragma once

#include "memtrace/analyze/allocations.hpp"
#include "memtrace/analyze/whole_memory.hpp"

namespace tactus::memtrace {

/// A trace's totals, over all its processes.
struct Usage {
  std::uint64_t allocations = 0;
  std::array<std::uint64_t, memory_kinds.size()> by_kind{};
  /// Those for which the driver had to find memory.
  std::uint64_t driver_allocations = 0;
  std::uint64_t commands = 0;
  std::array<std::uint64_t, trace::operation_kinds> operations{};
  /// From the first allocation to the end, on the trace's clock.
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  /// From each request to its release.
  std::uint64_t peak_requested_bytes = 0;
  std::uint64_t peak_requested_time = 0;
  /// From when the driver commits memory to when it lets go, as the profile says that it charges.
  /// Empty unless every device has a profile that can predict.
  std::optional<std::uint64_t> peak_real_bytes;
  /// What the real peak is made of.
  Levels at_real_peak;
  /// With the contexts' fixed cost. Empty unless every profile knows that too.
  std::optional<Estimate> estimate;
  std::optional<WholeMemory> whole;
  bool total_has_several_contexts = false;
  /// Thinned out, with the peaks kept.
  std::vector<Levels> over_time;
  /// Never released. A report takes out what pools and libraries hold.
  /// Unlike those samples, these hold at every moment.
  StepSeries requested_series;
  StepSeries real_series;
  std::uint64_t leaked_allocations = 0;
  std::uint64_t leaked_bytes = 0;
  std::uint64_t lost_events = 0;
};

Usage measure_usage(const trace::Trace& trace, const ProfileFor& profile_for);

}  // namespace tactus::memtrace
