#include "optimizer/plan/lifetimes.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

/// One allocation that a pool could serve.
struct Buffer {
  const trace::Allocation& allocation;
  MemoryKind memory;
  /// Null if no command names it.
  const BufferUses* uses;
  /// When the first sub-buffer or image was made from it.
  std::uint64_t first_child_time;
  bool is_exported;

  MirrorClass mirror_class() const {
    return {allocation.made.size_bytes, allocation.made.kernel_access};
  }

  bool has_followed_history() const {
    return uses != nullptr && uses->history.is_short() && first_child_time == trace::never;
  }
};

std::optional<MemoryKind> memory_for(const trace::Process& process,
                                     const trace::AllocationRecord& made) {
  const MemoryTraits& traits = traits_of(made.kind);
  const bool is_plain =
      made.storage == trace::Storage::device && process.contexts[made.context].devices == 1;
  if (!traits.is_cuda && !is_plain) {
    return std::nullopt;
  }
  return traits.pooled_as;
}

void for_each_buffer(const PlanInput& input, std::size_t index, auto visit) {
  const trace::Process& process = input.trace.processes[index];
  const ProcessUses none;
  const ProcessUses& uses = index < input.uses.size() ? input.uses[index] : none;
  std::unordered_map<std::uint64_t, std::uint64_t> first_child_times;
  for (const trace::Allocation& allocation : process.allocations) {
    first_child_times.try_emplace(allocation.made.parent, allocation.made.time);
  }
  for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
    const trace::Allocation& allocation = process.allocations[id - 1];
    if (const std::optional<MemoryKind> memory = memory_for(process, allocation.made)) {
      const auto used = uses.buffers.find(id);
      const auto child = first_child_times.find(id);
      visit(Buffer{allocation, *memory, used == uses.buffers.end() ? nullptr : &used->second,
                   child == first_child_times.end() ? trace::never : child->second,
                   uses.exported.contains(id)});
    }
  }
}

/// Nothing if the buffer takes no memory from the pool.
std::optional<Lifetime> lifetime_of(const Buffer& buffer, const Plan& plan) {
  const trace::Allocation& allocation = buffer.allocation;
  Lifetime life{allocation.made.size_bytes, allocation.made.time, 0, allocation.released};
  const bool may_share =
      plan.zero_copy && std::ranges::binary_search(plan.mirrored, buffer.mirror_class());
  if (buffer.memory != MemoryKind::buffer || !(plan.short_lifetimes || may_share)) {
    return life;
  }
  if (allocation.made.initialised == 0) {
    life.start_time = std::min(allocation.first_use, buffer.first_child_time);
    life.place = buffer.uses != nullptr ? buffer.uses->first_place : 0;
  }
  if (life.start_time == trace::never ||
      (may_share && buffer.uses != nullptr && buffer.uses->could_be_mirror)) {
    return std::nullopt;
  }
  if (buffer.has_followed_history() &&
      std::ranges::binary_search(plan.final_histories, buffer.uses->history.key())) {
    life.end_time = allocation.last_use;
  }
  return life;
}

}  // namespace

std::vector<std::uint64_t> find_final_histories(std::span<const PlanInput> inputs) {
  constexpr std::uint64_t least_repeats = 3;
  struct Series {
    std::uint64_t length = 0;
    std::uint64_t end_time = 0;
  };
  std::set<std::uint64_t> finals;
  // A sub-buffer or an image needs its parent's contents after any command.
  std::set<std::uint64_t> of_parents;
  for (const PlanInput& input : inputs) {
    for (std::size_t process = 0; process < input.uses.size(); ++process) {
      std::unordered_map<std::uint64_t, Series> by_history;
      for_each_buffer(input, process, [&](const Buffer& buffer) {
        if (buffer.uses != nullptr && buffer.first_child_time != trace::never) {
          of_parents.insert(buffer.uses->history.key());
        }
        if (!buffer.has_followed_history()) {
          return;
        }
        Series& series = by_history[buffer.uses->history.key()];
        if (buffer.allocation.made.time > series.end_time) {
          series = {series.length + 1, buffer.allocation.last_use};
        }
        if (series.length >= least_repeats) {
          finals.insert(buffer.uses->history.key());
        }
      });
    }
  }
  for (const PlanInput& input : inputs) {
    std::erase_if(finals, [&](std::uint64_t key) {
      return input.unfinished_histories.contains(key) || of_parents.contains(key);
    });
  }
  return {finals.begin(), finals.end()};
}

std::vector<MirrorClass> find_mirror_classes(std::span<const PlanInput> inputs) {
  std::map<MirrorClass, bool> verdicts;
  for (const PlanInput& input : inputs) {
    for (std::size_t index = 0; index < input.uses.size(); ++index) {
      const trace::Process& process = input.trace.processes[index];
      for_each_buffer(input, index, [&](const Buffer& buffer) {
        if (buffer.uses != nullptr && buffer.uses->could_be_mirror) {
          bool& verdict = verdicts.try_emplace(buffer.mirror_class(), true).first->second;
          verdict = verdict && buffer.uses->is_mirror && buffer.first_child_time == trace::never &&
                    process.header.lost_events == 0 &&
                    process.contexts[buffer.allocation.made.context].shares_host_memory &&
                    !traits_of(buffer.allocation.made.kind).is_cuda;
        }
      });
    }
  }
  std::vector<MirrorClass> classes;
  for (const auto& [kind, is_sound] : verdicts) {
    if (is_sound) {
      classes.push_back(kind);
    }
  }
  return classes;
}

std::vector<Demand> find_demands(const PlanInput& input, std::size_t process, const Plan& plan) {
  std::map<std::pair<std::uint32_t, MemoryKind>, Demand> by_context;
  for_each_buffer(input, process, [&](const Buffer& buffer) {
    if (const std::optional<Lifetime> life = lifetime_of(buffer, plan)) {
      const std::uint32_t context = buffer.allocation.made.context;
      Demand& demand = by_context[{context, buffer.memory}];
      demand.memory = buffer.memory;
      demand.context = &input.trace.processes[process].contexts[context];
      demand.lifetimes.push_back(*life);
      if (buffer.is_exported) {
        demand.exported_sizes.insert(life->size_bytes);
      }
    }
  });
  std::vector<Demand> demands;
  for (auto& [key, demand] : by_context) {
    std::ranges::sort(demand.lifetimes, {},
                      [](const Lifetime& life) { return std::pair(life.start_time, life.place); });
    demands.push_back(std::move(demand));
  }
  std::ranges::sort(demands, {},
                    [](const Demand& demand) { return demand.lifetimes[0].start_time; });
  return demands;
}

}  // namespace tactus::optimizer
