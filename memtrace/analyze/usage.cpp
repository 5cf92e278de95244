#include "memtrace/analyze/usage.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/formats/allocator_model.hpp"

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::never;
using trace::Process;

/// A total that changes over time, across processes.
class Level {
 public:
  void change(std::uint64_t time, std::uint64_t from, std::uint64_t to) {
    // Unsigned arithmetic wraps, so a fall adds up correctly too.
    changes_.emplace_back(time, to - from);
  }

  std::uint64_t peak() {
    std::ranges::stable_sort(changes_, {}, &Change::first);
    std::uint64_t level = 0;
    std::uint64_t most = 0;
    for (const auto& [time, change] : changes_) {
      level += change;
      most = std::max(most, level);
    }
    return most;
  }

 private:
  using Change = std::pair<std::uint64_t, std::uint64_t>;
  std::vector<Change> changes_;
};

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
  const bool lazy = profile.lazy.value_or(false) && allocation.made.initialised == 0 &&
                    allocation.made.kind != trace::MemoryKind::svm;
  return lazy ? allocation.first_use : allocation.made.time;
}

void replay(const Process& process, const std::vector<const Allocation*>& allocations,
            const Profile& profile, Level& real) {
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
  AllocatorModel model(profile);
  for (const auto& [time, is_release, index] : events) {
    const std::uint64_t before = model.real_bytes();
    if (is_release) {
      model.release(index);
    } else {
      model.allocate(index, allocations[index]->made.size_bytes);
    }
    real.change(time, before, model.real_bytes());
  }
}

/// Returns false if some context's device has no usable profile.
bool add_real(const Process& process, const ProfileFor& profile_for, Level& real) {
  std::map<std::uint32_t, std::vector<const Allocation*>> by_context;
  for (const Allocation& allocation : process.allocations) {
    if (takes_driver_memory(process, allocation)) {
      by_context[allocation.made.context].push_back(&allocation);
    }
  }
  bool complete = true;
  for (const auto& [context, allocations] : by_context) {
    const Profile* const profile = profile_for(process.contexts[context]);
    if (profile != nullptr && AllocatorModel::can_predict(*profile)) {
      replay(process, allocations, *profile, real);
    } else {
      complete = false;
    }
  }
  return complete;
}

}  // namespace

std::uint64_t own_bytes(const Allocation& allocation) {
  return allocation.made.storage == trace::Storage::parent ? 0 : allocation.made.size_bytes;
}

Usage measure_usage(const trace::Trace& trace, const ProfileFor& profile_for) {
  Usage usage;
  Level requested;
  Level real;
  bool real_is_known = !trace.processes.empty();
  for (const Process& process : trace.processes) {
    usage.commands += process.commands;
    usage.lost_events += process.header.lost_events;
    for (const Allocation& allocation : process.allocations) {
      const std::uint64_t bytes = own_bytes(allocation);
      ++usage.allocations;
      ++usage.by_kind[static_cast<std::size_t>(allocation.made.kind)];
      usage.driver_allocations += takes_driver_memory(process, allocation) ? 1 : 0;
      requested.change(allocation.made.time, 0, bytes);
      requested.change(or_process_end(allocation.released, process), bytes, 0);
      if (allocation.released == never) {
        ++usage.leaked_allocations;
        usage.leaked_bytes += bytes;
      }
    }
    real_is_known = add_real(process, profile_for, real) && real_is_known;
  }
  usage.peak_requested_bytes = requested.peak();
  if (real_is_known) {
    usage.peak_real_bytes = real.peak();
  }
  return usage;
}

}  // namespace tactus::memtrace
