#include "apps/workflows/optimizing/comparison.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "core/base/arithmetic.hpp"

namespace tactus::workflows {
namespace {

/// Whether `better` is at least a tenth, and at least `floor`, below `worse`.
bool clearly_below(std::uint64_t better, std::uint64_t worse, std::uint64_t floor) {
  return better < worse && worse - better >= std::max(floor, worse / 10);
}

/// The measures in which `one` beats `other`.
std::vector<std::string> wins(const RunSeries& one, const RunSeries& other) {
  constexpr std::uint64_t fewest_allocations = 10;
  constexpr std::uint64_t least_bytes = 2 * mib + 1;
  constexpr Nanoseconds least_time = std::chrono::milliseconds(10);
  constexpr std::size_t fewest_timed_runs = 3;
  std::vector<std::string> measures;
  // Its worst run against the other's best, so that a noisy machine gives no verdict.
  const bool enough_runs = one.timed_runs.size() >= fewest_timed_runs;
  if (enough_runs &&
      clearly_below(one.sorted(&ChildResult::time).back().count(),
                    other.sorted(&ChildResult::time).front().count(), least_time.count())) {
    measures.emplace_back("time");
  }
  if (clearly_below(one.driver_allocations, other.driver_allocations, fewest_allocations)) {
    measures.emplace_back("driver allocations");
  }
  if (one.peak_real_bytes && other.peak_real_bytes &&
      clearly_below(*one.peak_real_bytes, *other.peak_real_bytes, least_bytes)) {
    measures.emplace_back("real peak");
  }
  if (one.peak_total_bytes && other.peak_total_bytes &&
      clearly_below(*one.peak_total_bytes, *other.peak_total_bytes, least_bytes)) {
    measures.emplace_back("total peak");
  }
  if (enough_runs &&
      clearly_below(one.sorted(&ChildResult::peak_resident_bytes).back(),
                    other.sorted(&ChildResult::peak_resident_bytes).front(), least_bytes)) {
    measures.emplace_back("resident peak");
  }
  return measures;
}

}  // namespace

int RunSeries::fatal_signal() const {
  for (const ChildResult& run : timed_runs) {
    if (WIFSIGNALED(run.wait_status)) {
      return WTERMSIG(run.wait_status);
    }
  }
  return 0;
}

std::optional<bool> Comparison::same_output() const {
  const std::vector<std::uint64_t>& usual = before.outputs.front();
  std::optional<bool> same = true;
  for (std::size_t kind = 0; kind < usual.size(); ++kind) {
    const auto is_usual = [&](const auto& run) { return run[kind] == usual[kind]; };
    if (!std::ranges::all_of(before.outputs, is_usual)) {
      same.reset();
    } else if (!std::ranges::all_of(after.outputs, is_usual)) {
      return false;
    }
  }
  return same;
}

std::vector<std::string> Comparison::gains() const {
  return wins(after, before);
}

std::vector<std::string> Comparison::costs() const {
  return wins(before, after);
}

}  // namespace tactus::workflows
