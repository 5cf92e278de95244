#include "memtrace/iterations/iterations.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/fail.hpp"

namespace tactus::memtrace {

std::uint64_t Iterations::latency_ns(double share) const {
  std::vector<std::uint64_t> latencies(unbroken().size());
  std::ranges::transform(unbroken(), latencies.begin(), &Iteration::latency_ns);
  const double rank = std::ceil(share * static_cast<double>(latencies.size()) - 1e-9);
  const auto found = latencies.begin() + static_cast<std::ptrdiff_t>(std::max(rank, 1.0) - 1);
  std::ranges::nth_element(latencies, found);
  return *found;
}

std::uint64_t Iterations::misses(std::uint64_t deadline_ns) const {
  return std::ranges::count_if(
      all, [&](const Iteration& iteration) { return iteration.latency_ns() > deadline_ns; });
}

std::vector<Iteration> iterations_in_trace(const trace::Process& process, const Calls& calls,
                                           std::vector<Iteration> found) {
  std::vector<Iteration> all;
  if (process.cut) {
    for (const trace::KeptIteration& kept : process.cut->iterations) {
      all.push_back({kept.index, kept.start_time, kept.end_time,
                     kept.thread != 0 ? calls.place_of_thread(kept.thread) : std::nullopt});
    }
  }
  found.insert(found.begin(), all.begin(), all.end());
  return found;
}

Iterations study_iterations(const trace::Process& process, const Calls& calls, Loop loop,
                            const Symbolizer& symbols, std::uint64_t warm_up,
                            std::size_t slowest_count) {
  Iterations found{.range = loop.range_name(process),
                   .count = loop.iterations.back().index + 1,
                   .period_ns = loop.period_ns(),
                   .unfinished_ns = loop.unfinished_ns,
                   .waits = loop.waits};
  if (warm_up >= found.count) {
    fail("--warm-up {} leaves none of the trace's {} iterations", warm_up, found.count);
  }
  const std::size_t unbroken = loop.iterations.size();
  found.all = iterations_in_trace(process, calls, std::move(loop.iterations));
  std::erase_if(found.all, [&](const Iteration& iteration) { return iteration.index < warm_up; });
  found.first_unbroken = found.all.size() - std::min(found.all.size(), unbroken);
  // The longest that was dropped may have been in the warm-up. None after it outlasted all these.
  if (process.cut) {
    found.longest_dropped_ns =
        std::min(process.cut->record.longest_latency_ns,
                 std::ranges::max(found.all, {}, &Iteration::latency_ns).latency_ns());
  }
  const CauseFinder causes(process, calls, symbols, found.unbroken());
  found.typical = causes.typical();
  std::vector<Iteration> slowest(std::min(slowest_count, found.all.size()));
  std::ranges::partial_sort_copy(found.all, slowest, std::greater{}, &Iteration::latency_ns,
                                 &Iteration::latency_ns);
  for (const Iteration& iteration : slowest) {
    const Explanation explanation = causes.explain(iteration);
    found.slowest.push_back({explanation, iteration, site_at(process, explanation.stack, symbols)});
  }
  return found;
}

}  // namespace tactus::memtrace
