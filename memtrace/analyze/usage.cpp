#include "memtrace/analyze/usage.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::never;
using trace::Process;

bool takes_driver_memory(const Process& process, const Allocation& allocation) {
  const bool used_in_place = allocation.made.storage == trace::Storage::program &&
                             process.contexts[allocation.made.context].is_cpu;
  return !used_in_place && allocation.made.storage != trace::Storage::parent;
}

/// What a process still holds goes back when it ends.
std::uint64_t or_process_end(std::uint64_t time, const Process& process) {
  return time == never ? process.end_time + 1 : time;
}

std::uint64_t commit_time(const Allocation& allocation, const Profile& profile) {
  const bool lazy = profile.rules.lazy && allocation.made.initialised == 0 &&
                    allocation.made.kind != trace::MemoryKind::svm;
  return lazy ? allocation.first_use : allocation.made.time;
}

void replay(const Process& process, const std::vector<const Allocation*>& allocations,
            const Profile& profile, Timeline& timeline) {
  std::vector<std::tuple<std::uint64_t, bool, std::size_t>> events;
  for (std::size_t index = 0; index < allocations.size(); ++index) {
    const std::uint64_t start = commit_time(*allocations[index], profile);
    if (start != never) {
      const std::uint64_t end = or_process_end(allocations[index]->destroyed, process);
      events.emplace_back(start, false, index);
      events.emplace_back(std::max(start, end), true, index);
    }
  }
  std::ranges::sort(events);
  model::AllocatorModel allocator(profile.rules);
  for (const auto& [time, is_release, index] : events) {
    const model::Holding before = allocator.holding();
    if (is_release) {
      allocator.release(index);
    } else {
      allocator.allocate(index, allocations[index]->made.size_bytes);
    }
    timeline.add(time, {.held = before}, {.held = allocator.holding()});
  }
  // Pools that the driver never returns go with the process.
  timeline.add(or_process_end(never, process), {.held = allocator.holding()}, {});
}

std::string_view kind_of(const Allocation& allocation) {
  switch (allocation.made.kind) {
    case trace::MemoryKind::image:
      return image_kind;
    case trace::MemoryKind::svm:
      return svm_kind;
    default:
      return allocation.made.storage == trace::Storage::special ? host_pointer_kind : buffer_kind;
  }
}

struct Coverage {
  bool real = true;
  bool fixed = true;
  bool several_contexts = false;
};

void add_real(const Process& process, const ProfileFor& profile_for, Timeline& timeline,
              Coverage& coverage) {
  using Owner = std::pair<std::uint32_t, const Profile*>;
  std::map<Owner, std::vector<const Allocation*>> by_allocator;
  std::map<Owner, std::vector<const Allocation*>> by_context;
  for (const Allocation& allocation : process.allocations) {
    if (!takes_driver_memory(process, allocation)) {
      continue;
    }
    const trace::Context& context = process.contexts[allocation.made.context];
    const Profile* const profile = profile_for(context, kind_of(allocation));
    if (profile == nullptr || !profile->can_predict()) {
      coverage.real = false;
      continue;
    }
    // A process has one heap, and starts its driver once, however many contexts it makes.
    const bool is_per_process = profile->rules.layout == model::Layout::heap;
    const std::uint32_t owner = is_per_process ? 0 : allocation.made.context;
    by_allocator[{owner, profile}].push_back(&allocation);
    by_context[{owner, profile_for(context, buffer_kind)}].push_back(&allocation);
  }
  coverage.several_contexts = coverage.several_contexts || by_context.size() > 1;
  for (const auto& [owner, allocations] : by_context) {
    const Profile& profile = *owner.second;
    if (profile.knows(&model::Rules::context_bytes)) {
      // The trace does not say when a context ends, so it is taken to last as long as its process.
      const Levels context{.fixed_bytes = profile.rules.context_bytes};
      timeline.add(allocations.front()->made.time, {}, context);
      timeline.add(or_process_end(never, process), context, {});
    } else {
      coverage.fixed = false;
    }
  }
  for (const auto& [owner, allocations] : by_allocator) {
    replay(process, allocations, *owner.second, timeline);
  }
}

void add_peaks(const std::vector<Levels>& moments, Coverage coverage, Usage& usage) {
  constexpr std::size_t most_moments = 1500;
  std::uint64_t peak_total_bytes = 0;
  for (const Levels& moment : moments) {
    usage.peak_requested_bytes = std::max(usage.peak_requested_bytes, moment.requested_bytes);
    peak_total_bytes = std::max(peak_total_bytes, moment.total_bytes());
    // Of equal peaks the fullest, or a pool's first block would make all the rest look like slack.
    const auto rank = [](const Levels& levels) {
      return std::pair(levels.held.real_bytes(), levels.held.requested_bytes);
    };
    if (rank(moment) > rank(usage.at_real_peak)) {
      usage.at_real_peak = moment;
    }
  }
  if (coverage.real) {
    usage.peak_real_bytes = usage.at_real_peak.held.real_bytes();
  }
  if (coverage.real && coverage.fixed) {
    usage.peak_total_bytes = peak_total_bytes;
    usage.total_has_several_contexts = coverage.several_contexts;
  }
  usage.over_time = thin_out(moments, most_moments);
}

}  // namespace

std::uint64_t own_bytes(const Allocation& allocation) {
  return allocation.made.storage == trace::Storage::parent ? 0 : allocation.made.size_bytes;
}

Usage measure_usage(const trace::Trace& trace, const ProfileFor& profile_for) {
  Usage usage;
  Timeline timeline;
  Coverage coverage{.real = !trace.processes.empty()};
  for (const Process& process : trace.processes) {
    usage.commands += process.commands;
    usage.lost_events += process.header.lost_events;
    for (const Allocation& allocation : process.allocations) {
      const std::uint64_t bytes = own_bytes(allocation);
      ++usage.allocations;
      ++usage.by_kind[static_cast<std::size_t>(allocation.made.kind)];
      usage.driver_allocations += takes_driver_memory(process, allocation) ? 1 : 0;
      const Levels live{.requested_bytes = bytes};
      timeline.add(allocation.made.time, {}, live);
      timeline.add(or_process_end(allocation.released, process), live, {});
      if (allocation.released == never) {
        ++usage.leaked_allocations;
        usage.leaked_bytes += bytes;
      }
    }
    add_real(process, profile_for, timeline, coverage);
  }
  add_peaks(std::move(timeline).finish(), coverage, usage);
  return usage;
}

}  // namespace tactus::memtrace
