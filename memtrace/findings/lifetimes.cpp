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
  BufferTally repeats;
  /// Live at the start of the steady loop, and at the end of each quarter of it.
  std::array<std::uint64_t, 5> live_bytes{};
  /// Made during the steady loop, and still live at its end.
  BufferTally added;
  /// Every stack of `repeats` and of `added`, whose lists of buffers may be cut short.
  std::set<StackId> repeat_stacks;
  std::set<StackId> added_stacks;
};

void note_repeat(const Subject& subject, std::uint64_t id, SiteHistory& site) {
  const Allocation& allocation = subject.process.allocations[id - 1];
  site.spare += site.held.add(allocation);
  if (site.spare > 0) {
    --site.spare;
    site.repeats.add(id, {1, own_bytes(allocation), allocation.made.call_ns});
    site.repeat_stacks.insert({subject.index, allocation.made.stack});
  }
}

/// Looks at the same point of five iterations, so that what one holds for a while cancels out.
void note_growth(const Subject& subject, const SteadyLoop& loop, std::uint64_t id,
                 SiteHistory& site) {
  const Allocation& allocation = subject.process.allocations[id - 1];
  const auto is_live_in = [&](std::size_t sample) {
    return is_live_at(subject.process, allocation, loop.quarter_times[sample]);
  };
  for (std::size_t sample = 0; sample < site.live_bytes.size(); ++sample) {
    site.live_bytes[sample] += is_live_in(sample) ? own_bytes(allocation) : 0;
  }
  if (!is_live_in(0) && is_live_in(site.live_bytes.size() - 1)) {
    site.added.add(id, {.count = 1});
    site.added_stacks.insert({subject.index, allocation.made.stack});
  }
}

/// Tells buffers that pile up from those that the program uses to its end.
class LeakHistory {
 public:
  /// Takes a site's leaked buffers in order. Returns whether enough of them had had their last use
  /// when the next was made.
  bool piles_up_with(const Allocation& allocation) {
    constexpr std::uint64_t least_abandoned = 3;
    abandoned_ += last_use_ < allocation.made.time ? 1 : 0;
    last_use_ = allocation.first_use == never ? never : allocation.last_use;
    return abandoned_ >= least_abandoned;
  }

 private:
  std::uint64_t last_use_ = never;
  std::uint64_t abandoned_ = 0;
};

}  // namespace

void detect_forgotten(const Subject& subject, Ledger& ledger) {
  const trace::Process& process = subject.process;
  std::map<std::size_t, LeakHistory> leaks;
  for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
    const Allocation& allocation = process.allocations[id - 1];
    if (allocation.released == never && subject.is_programs(id)) {
      Finding& leak =
          ledger.add(FindingKind::leak, subject, id, {1, leaked_bytes(process, allocation)});
      leak.grows |= leaks[leak.site].piles_up_with(allocation);
    }
    if (allocation.first_use == never && own_bytes(allocation) > 0 &&
        process.is_done_with(allocation) && subject.can_judge(id)) {
      ledger.add(FindingKind::unused, subject, id,
                 {1, own_bytes(allocation), allocation.made.call_ns});
    }
  }
}

void detect_churn(const Subject& subject, Ledger& ledger) {
  constexpr std::uint64_t least_repeats = 4;
  constexpr std::uint64_t fewest_iterations = 8;
  const bool can_grow = subject.loop && subject.loop->iterations >= fewest_iterations;
  std::map<std::size_t, SiteHistory> sites;
  for (std::uint64_t id = 1; id <= subject.process.allocations.size(); ++id) {
    const Allocation& allocation = subject.process.allocations[id - 1];
    if (own_bytes(allocation) == 0) {
      continue;
    }
    SiteHistory& site = sites[subject.site_of(allocation)];
    // Stream-ordered memory comes from a pool already, and is meant for this.
    if (allocation.made.kind != MemoryKind::stream_ordered) {
      note_repeat(subject, id, site);
    }
    if (can_grow) {
      note_growth(subject, *subject.loop, id, site);
    }
  }
  for (auto& [index, site] : sites) {
    if (site.repeats.tally.count >= least_repeats) {
      ledger.add(FindingKind::loop_allocation, subject, site.repeats)
          .stacks.merge(site.repeat_stacks);
    }
    if (std::ranges::adjacent_find(site.live_bytes, std::greater_equal{}) ==
        site.live_bytes.end()) {
      site.added.tally.bytes = site.live_bytes.back() - site.live_bytes.front();
      Finding& growth = ledger.add(FindingKind::growth, subject, site.added);
      growth.stacks.merge(site.added_stacks);
      growth.grows = true;
    }
  }
}

void detect_transfer_waste(const Subject& subject, Ledger& ledger) {
  const auto enter = [&](FindingKind kind, const BufferTally& buffers, bool is_certain) {
    if (buffers.tally.count > 0) {
      ledger.add(kind, subject, buffers).is_certain &= is_certain;
    }
  };
  for (const auto& [stack, waste] : subject.behaviour.waste_by_stack) {
    enter(FindingKind::redundant_transfer, waste.redundant, true);
    enter(FindingKind::redundant_transfer, waste.probably_redundant, false);
    enter(FindingKind::dead_write, waste.dead_writes, true);
    // What else the host does with a mirrored array is not in the trace.
    if (!waste.mirrored.ids.empty() && subject.is_programs(*waste.mirrored.ids.begin())) {
      enter(FindingKind::mirrored, waste.mirrored, false);
    }
  }
}

}  // namespace tactus::memtrace
