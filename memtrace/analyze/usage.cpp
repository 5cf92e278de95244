#include "memtrace/analyze/usage.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::never;
using trace::Process;

// What happens at an event. Several may happen at once, which keeps a long trace's list short.
constexpr unsigned requested = 1;
constexpr unsigned committed = 2;
constexpr unsigned released = 4;
constexpr unsigned destroyed = 8;
constexpr unsigned process_ends = 16;

struct Event {
  std::uint64_t time;
  std::uint32_t process : 27;
  std::uint32_t happenings : 5;
  std::uint32_t allocation;
};

/// One process's allocators and contexts.
class ProcessMemory {
 public:
  struct Source {
    bool takes_memory = false;
    /// Null where there is no profile to say how much.
    model::AllocatorModel* allocator = nullptr;
    const model::Rules* rules = nullptr;
    bool is_lazy = false;
    /// What its context will add to the fixed cost, until it has.
    std::uint64_t* uncounted_bytes = nullptr;
  };

  ProcessMemory(const Process& process, const ProfileFor& profile_for)
      : process_(process), profile_for_(profile_for) {}

  Source source_of(const Allocation& allocation) {
    const trace::AllocationRecord& made = allocation.made;
    if (!takes_driver_memory(process_, allocation)) {
      return {};
    }
    const auto [known, is_new] = sources_.try_emplace({made.context, made.kind, made.storage});
    if (is_new) {
      known->second = find_source(allocation);
    }
    return known->second;
  }

  void count_context(const Source& source, Levels& levels) {
    if (source.uncounted_bytes != nullptr) {
      counted_bytes_ += *source.uncounted_bytes;
      levels.fixed_bytes += std::exchange(*source.uncounted_bytes, 0);
    }
  }

  /// The trace does not say when a context ends, so it lasts as long as its process, and so do
  /// pools that the driver never returns.
  void end(Levels& levels) const {
    levels.fixed_bytes -= counted_bytes_;
    for (const auto& [owner, allocator] : allocators_) {
      levels.held.slack_bytes -= allocator.holding().slack_bytes;
    }
  }

  bool knows_real() const {
    return knows_real_;
  }

  bool knows_fixed() const {
    return knows_fixed_;
  }

  std::size_t contexts() const {
    return uncounted_bytes_.size();
  }

 private:
  using Owner = std::pair<std::uint32_t, const Profile*>;

  /// These kinds share no pool with ordinary memory, even where they are charged by its profile.
  static std::size_t pools_of(MemoryKind kind) {
    const bool has_own = traits_of(kind).is_on_host || kind == MemoryKind::managed ||
                         kind == MemoryKind::stream_ordered;
    return has_own ? index_of(kind) : 0;
  }

  Source find_source(const Allocation& allocation) {
    const trace::Context& context = process_.contexts[allocation.made.context];
    const Profile* const profile = profile_for_(context, profile_kind(allocation));
    if (profile == nullptr || !profile->can_predict()) {
      knows_real_ = false;
      return {.takes_memory = true, .is_lazy = traits_of(allocation.made.kind).may_be_lazy};
    }
    // A process has one heap, and starts its driver once, however many contexts it makes.
    const bool is_per_process = profile->rules.layout == model::Layout::heap;
    const std::uint32_t owner = is_per_process ? 0 : allocation.made.context;
    const Profile& ordinary = *profile_for_(context, ordinary_kind(context));
    knows_fixed_ = knows_fixed_ && ordinary.knows(&model::Rules::context_bytes);
    const std::size_t pools = is_per_process ? 0 : pools_of(allocation.made.kind);
    return {true, &allocators_.try_emplace({{owner, profile}, pools}, profile->rules).first->second,
            &profile->rules, profile->rules.lazy && traits_of(allocation.made.kind).may_be_lazy,
            &uncounted_bytes_.try_emplace({owner, &ordinary}, ordinary.rules.context_bytes)
                 .first->second};
  }

  const Process& process_;
  const ProfileFor& profile_for_;
  std::map<std::tuple<std::uint32_t, MemoryKind, trace::Storage>, Source> sources_;
  std::map<std::pair<Owner, std::size_t>, model::AllocatorModel> allocators_;
  std::map<Owner, std::uint64_t> uncounted_bytes_;
  std::uint64_t counted_bytes_ = 0;
  bool knows_real_ = true;
  bool knows_fixed_ = true;
};

template <typename Add>
void for_each_event(const Process& process, ProcessMemory& memory, Add add) {
  for (std::uint32_t index = 0; index < process.allocations.size(); ++index) {
    const Allocation& allocation = process.allocations[index];
    const ProcessMemory::Source source = memory.source_of(allocation);
    const bool waits_for_use = source.is_lazy && allocation.made.initialised == 0;
    const std::uint64_t commit = waits_for_use ? allocation.first_use : allocation.made.time;
    const std::uint64_t release = or_process_end(allocation.released, process);
    if (!source.takes_memory || commit == never) {
      add(allocation.made.time, requested, index);
      add(release, released, index);
      continue;
    }
    const std::uint64_t end = std::max(commit + 1, or_process_end(allocation.destroyed, process));
    add(allocation.made.time, requested | (waits_for_use ? 0 : committed), index);
    if (waits_for_use) {
      add(commit, committed, index);
    }
    add(release, released | (end == release ? destroyed : 0), index);
    if (end != release) {
      add(end, destroyed, index);
    }
  }
  add(process.end_time + 2, process_ends, 0);
}

std::vector<Event> list_events(const trace::Trace& trace, std::vector<ProcessMemory>& memories) {
  // Counted first, because a list that grows holds two copies of itself at times.
  std::size_t count = 0;
  for (std::uint32_t index = 0; index < memories.size(); ++index) {
    for_each_event(trace.processes[index], memories[index], [&](auto... /*event*/) { ++count; });
  }
  std::vector<Event> events;
  events.reserve(count);
  for (std::uint32_t index = 0; index < memories.size(); ++index) {
    for_each_event(trace.processes[index], memories[index],
                   [&](std::uint64_t time, unsigned happenings, std::uint32_t allocation) {
                     events.push_back({time, index, happenings, allocation});
                   });
  }
  std::ranges::sort(events, {}, &Event::time);
  return events;
}

/// How the driver's holding changes as it commits an allocation, or lets it go.
model::Holding charge(const Process& process, std::uint32_t index,
                      const ProcessMemory::Source& source, bool is_commit) {
  const std::uint64_t bytes = process.allocations[index].made.size_bytes;
  if (source.allocator == nullptr) {
    return {is_commit ? bytes : 0 - bytes};
  }
  std::uint64_t padded = bytes;
  if (const auto shape = process.shapes.find(index + 1); shape != process.shapes.end()) {
    padded = model::padded_bytes(*source.rules, shape->second.row_bytes, shape->second.rows);
  }
  const model::Holding before = source.allocator->holding();
  if (is_commit) {
    source.allocator->allocate(index, padded);
  } else {
    source.allocator->release(index);
  }
  model::Holding change = source.allocator->holding() - before;
  // The allocator takes an image's padding for part of the request.
  const std::uint64_t padding = is_commit ? padded - bytes : bytes - padded;
  change.requested_bytes -= padding;
  change.rounding_bytes += padding;
  return change;
}

void apply(const Event& event, const Process& process, ProcessMemory& memory, Levels& levels,
           BufferHistory& history) {
  levels.time = event.time;
  if (event.happenings == process_ends) {
    memory.end(levels);
    return;
  }
  const Allocation& allocation = process.allocations[event.allocation];
  const ProcessMemory::Source source = memory.source_of(allocation);
  if ((event.happenings & requested) != 0) {
    levels.requested_bytes += own_bytes(allocation);
    memory.count_context(source, levels);
  }
  if ((event.happenings & released) != 0) {
    levels.requested_bytes -= own_bytes(allocation);
  }
  if ((event.happenings & (committed | destroyed)) == 0) {
    return;
  }
  const model::Holding change =
      charge(process, event.allocation, source, (event.happenings & committed) != 0);
  levels.held += change;
  history.change(event.process, allocation, event.time, change);
}

void add_counts(const Process& process, Usage& usage) {
  usage.commands += process.commands();
  std::ranges::transform(usage.operations, process.operations, usage.operations.begin(),
                         std::plus{});
  usage.lost_events += process.header.lost_events;
  usage.end_time = std::max(usage.end_time, process.end_time);
  for (const Allocation& allocation : process.allocations) {
    ++usage.allocations;
    ++usage.by_kind[static_cast<std::size_t>(allocation.made.kind)];
    usage.driver_allocations += takes_driver_memory(process, allocation) ? 1 : 0;
    if (allocation.released == never) {
      ++usage.leaked_allocations;
      usage.leaked_bytes += leaked_bytes(process, allocation);
    }
  }
}

void note_peaks(const Levels& levels, const BufferHistory& history, Usage& usage) {
  if (levels.requested_bytes > usage.peak_requested_bytes) {
    usage.peak_requested_bytes = levels.requested_bytes;
    usage.peak_requested_time = levels.time;
  }
  if (!usage.estimate || levels.total_bytes() > usage.estimate->levels.total_bytes()) {
    usage.estimate = {levels, history.off_card()};
  }
  // Of equal peaks the fullest, or a pool's first block would make all the rest look like slack.
  const auto rank = [](const Levels& moment) {
    return std::pair(moment.held.real_bytes(), moment.held.requested_bytes);
  };
  if (rank(levels) > rank(usage.at_real_peak)) {
    usage.at_real_peak = levels;
  }
}

}  // namespace

Usage measure_usage(const trace::Trace& trace, const ProfileFor& profile_for) {
  constexpr std::size_t most_moments = 1500;
  Usage usage{.estimate = Estimate{}};
  std::vector<ProcessMemory> memories;
  memories.reserve(trace.processes.size());
  for (const Process& process : trace.processes) {
    add_counts(process, usage);
    memories.emplace_back(process, profile_for);
  }
  const std::vector<Event> events = list_events(trace, memories);
  const auto first = std::ranges::find_if(
      events, [](const Event& event) { return event.happenings != process_ends; });
  usage.start_time = first == events.end() ? usage.end_time : first->time;
  Timeline timeline(events.end() - first, most_moments);
  Levels levels;
  BufferHistory history(trace);
  for (const Event& event : std::span(first, events.end())) {
    apply(event, trace.processes[event.process], memories[event.process], levels, history);
    note_peaks(levels, history, usage);
    timeline.add(levels);
    usage.requested_series.set(levels.time, levels.requested_bytes);
    usage.real_series.set(levels.time, levels.held.real_bytes());
  }
  usage.over_time = std::move(timeline).finish();
  if (!memories.empty() && std::ranges::all_of(memories, &ProcessMemory::knows_real)) {
    usage.peak_real_bytes = usage.at_real_peak.held.real_bytes();
  }
  if (!usage.peak_real_bytes || !std::ranges::all_of(memories, &ProcessMemory::knows_fixed)) {
    usage.estimate.reset();
  }
  history.finish();
  usage.whole = find_whole_memory(trace, history, profile_for, usage.estimate);
  usage.total_has_several_contexts =
      std::ranges::any_of(memories, [](const auto& memory) { return memory.contexts() > 1; });
  return usage;
}

}  // namespace tactus::memtrace
