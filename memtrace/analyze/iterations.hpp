#pragma once

// The iterations of a process's steady loop, and where the time of the slowest went.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "memtrace/analyze/call_sites.hpp"

namespace tactus::memtrace {

/// What an iteration spends its time on. docs/deadlines.md defines each.
enum class TimeCause : std::uint8_t {
  host,
  launch,
  device,
  transfer,
  allocation,
  build,
  load,
  stack
};

/// In the order of TimeCause.
constexpr std::array<std::string_view, 8> time_cause_names{
    "host", "launch", "device", "transfer", "allocation", "build", "load", "stack"};

constexpr std::string_view name_of(TimeCause cause) {
  return time_cause_names.at(static_cast<std::size_t>(cause));
}

/// Nanoseconds, in the order of TimeCause.
using TimeParts = std::array<std::uint64_t, time_cause_names.size()>;

struct Iteration {
  /// Counted from 0 at the start of the run.
  std::uint64_t index = 0;
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  /// From its start to its end, less what the tracer is known to have taken.
  std::uint64_t latency_ns = 0;
};

struct SlowIteration {
  Iteration iteration;
  TimeParts parts{};
  /// The part that exceeds a typical iteration's by most.
  TimeCause cause = TimeCause::host;
  /// False where the cause is inferred from what the iteration did, and was not measured.
  bool is_certain = true;
  /// Such as "in clBuildProgram".
  std::string detail;
  CallSite site;
};

struct Iterations {
  /// The name of the range that marks them. Empty if they were inferred.
  std::string range;
  /// In order of time.
  std::vector<Iteration> all;
  /// The median time from one start to the next.
  std::uint64_t period_ns = 0;
  /// The median of each part.
  TimeParts typical{};
  /// The slowest first.
  std::vector<SlowIteration> slowest;
};

}  // namespace tactus::memtrace
