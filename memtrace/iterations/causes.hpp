#pragma once

// Where an iteration's time went, and why a slow one was slow.

#include <array>
#include <map>
#include <span>

#include "memtrace/analyze/symbolizer.hpp"
#include "memtrace/iterations/loop.hpp"

namespace tactus::memtrace {

/// What an iteration spends its time on. docs/deadlines.md defines each.
enum class TimeCause : std::uint8_t {
  host,
  driver,
  device,
  transfer,
  allocation,
  build,
  load,
  stack,
  tracing,
  /// `trace --keep` has dropped some of the iteration's calls.
  unknown,
};

/// In the order of TimeCause.
constexpr std::array<std::string_view, 10> time_cause_names{
    "host",  "driver", "device", "transfer", "allocation",
    "build", "load",   "stack",  "tracing",  "unknown"};

constexpr std::string_view name_of(TimeCause cause) {
  return time_cause_names.at(static_cast<std::size_t>(cause));
}

/// Nanoseconds, in the order of TimeCause.
using TimeParts = std::array<std::uint64_t, time_cause_names.size()>;

struct Explanation {
  /// They add up to the iteration's latency.
  TimeParts parts{};
  /// The part that exceeds a typical iteration's by most.
  TimeCause cause = TimeCause::host;
  /// False where the cause is inferred from what the iteration did, and was not measured.
  bool is_certain = true;
  /// Such as "in clBuildProgram".
  std::string detail;
  std::uint32_t stack = 0;
};

class CauseFinder {
 public:
  CauseFinder(const trace::Process& process, const Calls& calls, const Symbolizer& symbols,
              std::span<const Iteration> iterations);

  /// The median of each part.
  const TimeParts& typical() const {
    return typical_;
  }

  Explanation explain(const Iteration& iteration) const;

 private:
  struct Account;

  void add_earlier_work(const Iteration& iteration, std::size_t first_call, Account& account) const;
  Account account_for(const Iteration& iteration) const;
  void describe_measured(const Account& account, Explanation& explanation) const;
  bool describe_longest_run(const Account& account, Explanation& explanation) const;
  void infer_from_host(const Account& account, Explanation& explanation) const;
  void infer_from_work(const Account& account, bool has_long_run, Explanation& explanation) const;
  std::string name_of_call(const DriverCall& call) const;

  const trace::Process& process_;
  const Calls& calls_;
  const Symbolizer& symbols_;
  TimeParts typical_{};
  Traffic typical_traffic_;
  std::size_t typical_commands_ = 0;
  /// The median time on the device, by the text of a command's name.
  std::map<std::uint32_t, std::uint64_t> typical_run_ns_;
};

}  // namespace tactus::memtrace
