#include <algorithm>

#include "memtrace/analyze/live_set.hpp"
#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::never;

/// The allocations of one site, in order.
struct SiteHistory {
  LiveSet held;
  /// Released, and not yet made up for by a new one.
  std::uint64_t spare = 0;
  Tally repeats;
  /// Live at the start of the steady loop, and at the end of each quarter of it.
  std::array<Tally, 5> live;
};

void note_repeat(const Allocation& allocation, SiteHistory& site) {
  site.spare += site.held.add(allocation);
  if (site.spare > 0) {
    --site.spare;
    site.repeats += {1, own_bytes(allocation), allocation.made.call_ns};
  }
}

}  // namespace

void detect_forgotten(const Subject& subject, Ledger& ledger) {
  const trace::Process& process = subject.process;
  for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
    const Allocation& allocation = process.allocations[id - 1];
    if (allocation.released == never) {
      ledger.add(FindingKind::leak, subject.site_of(allocation),
                 {1, leaked_bytes(process, allocation)});
    }
    if (allocation.first_use == never && own_bytes(allocation) > 0 &&
        process.is_done_with(allocation) && subject.behaviour.sees_all_uses(process, id)) {
      ledger.add(FindingKind::unused, subject.site_of(allocation),
                 {1, own_bytes(allocation), allocation.made.call_ns});
    }
  }
}

void detect_churn(const Subject& subject, Ledger& ledger) {
  constexpr std::uint64_t least_repeats = 4;
  constexpr std::uint64_t fewest_iterations = 8;
  const bool can_grow = subject.loop && subject.loop->iterations >= fewest_iterations;
  std::map<std::size_t, SiteHistory> sites;
  for (const Allocation& allocation : subject.process.allocations) {
    if (own_bytes(allocation) == 0) {
      continue;
    }
    SiteHistory& site = sites[subject.site_of(allocation)];
    // Stream-ordered memory comes from a pool already, and is meant for this.
    if (allocation.made.kind != MemoryKind::stream_ordered) {
      note_repeat(allocation, site);
    }
    // At the same point of five iterations, so that what one holds for a while cancels out.
    for (std::size_t sample = 0; can_grow && sample < site.live.size(); ++sample) {
      if (is_live_at(subject.process, allocation, subject.loop->quarter_times[sample])) {
        site.live[sample] += {1, own_bytes(allocation)};
      }
    }
  }
  for (const auto& [index, site] : sites) {
    if (site.repeats.count >= least_repeats) {
      ledger.add(FindingKind::loop_allocation, index, site.repeats);
    }
    if (std::ranges::adjacent_find(site.live, std::greater_equal{}, &Tally::bytes) ==
        site.live.end()) {
      ledger.add(FindingKind::growth, index,
                 {site.live.back().count, site.live.back().bytes - site.live.front().bytes});
    }
  }
}

void detect_transfer_waste(const Subject& subject, Ledger& ledger) {
  for (const auto& [stack, waste] : subject.behaviour.waste_by_stack) {
    const std::size_t site = subject.site_of_stack[stack];
    for (const auto& [kind, tally] : {std::pair(FindingKind::redundant_transfer, waste.redundant),
                                      std::pair(FindingKind::dead_write, waste.dead_writes),
                                      std::pair(FindingKind::mirrored, waste.mirrored)}) {
      if (tally.count > 0) {
        // What else the host does with a mirrored array is not in the trace.
        ledger.add(kind, site, tally).is_certain &= kind != FindingKind::mirrored;
      }
    }
    if (waste.probably_redundant.count > 0) {
      ledger.add(FindingKind::redundant_transfer, site, waste.probably_redundant).is_certain =
          false;
    }
  }
}

}  // namespace tactus::memtrace
