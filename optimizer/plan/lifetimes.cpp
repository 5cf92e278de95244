#include "optimizer/plan/lifetimes.hpp"

#include <algorithm>
#include <bit>

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"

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
  const ObjectShape* shape;
  /// When the host had waited for its work, if a callback may release it, and otherwise 0.
  std::uint64_t awaited_time;
  FirstWork work;

  MirrorClass mirror_class() const {
    return {allocation.made.size_bytes, allocation.made.kernel_access};
  }

  bool has_followed_history() const {
    return uses != nullptr && uses->history.is_short() && first_child_time == trace::never;
  }
};

std::optional<MemoryKind> memory_for(const trace::Process& process,
                                     const trace::AllocationRecord& made, bool has_shape) {
  const MemoryTraits& traits = traits_of(made.kind);
  if ((traits.is_kept_whole && !has_shape) ||
      (!traits.is_cuda && process.contexts[made.context].devices != 1)) {
    return std::nullopt;
  }
  if (made.kind == MemoryKind::buffer && made.storage != trace::Storage::device) {
    return has_shape ? std::optional(MemoryKind::host_pointer) : std::nullopt;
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
    const auto object = process.objects.find(id);
    const ObjectShape* const shape = object == process.objects.end() ? nullptr : &object->second;
    if (const auto memory = memory_for(process, allocation.made, shape != nullptr)) {
      const auto awaited = uses.awaited_times.find(id);
      const auto work = uses.first_work.find(id);
      const auto used = uses.buffers.find(id);
      const auto child = first_child_times.find(id);
      visit(Buffer{allocation, *memory, used == uses.buffers.end() ? nullptr : &used->second,
                   child == first_child_times.end() ? trace::never : child->second,
                   uses.exported.contains(id), shape,
                   awaited == uses.awaited_times.end() ? 0 : awaited->second,
                   work == uses.first_work.end() ? FirstWork{} : work->second});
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

/// By the id of the innermost frame.
std::vector<std::uint64_t> digest_stacks(const trace::Process& process) {
  std::vector<std::uint64_t> modules;
  modules.reserve(process.modules.size());
  for (const trace::Module& module : process.modules) {
    modules.push_back(digest(module.path));
  }
  std::vector<std::uint64_t> digests(process.frames.size());
  for (std::size_t id = 1; id < digests.size(); ++id) {
    const trace::FrameRecord& frame = process.frames[id];
    std::uint64_t place = modules[frame.module] ^ frame.address;
    if (const auto script = process.script_frames.find(id); script != process.script_frames.end()) {
      place = digest(process.texts[script->second.file_text]) ^ script->second.line;
    }
    digests[id] = (std::rotl(digests[frame.caller], 23) ^ place) * golden_multiplier;
  }
  return digests;
}

/// A callback may come a little after the wait. A program that never waits has other ways to keep
/// from running ahead without end.
void bound_late_releases(std::vector<Lifetime>& lifetimes) {
  constexpr std::ptrdiff_t requests_after_wait = 2;
  constexpr std::ptrdiff_t most_requests_later = 256;
  const auto start_after = [&](std::uint64_t time, std::ptrdiff_t requests) {
    const auto next = std::ranges::upper_bound(lifetimes, time, {}, &Lifetime::start_time);
    return lifetimes.end() - next < requests ? trace::never : next[requests - 1].start_time;
  };
  for (Lifetime& life : lifetimes) {
    const std::uint64_t latest =
        life.latest_end_time == 0 ? 0
                                  : std::min(start_after(life.latest_end_time, requests_after_wait),
                                             start_after(life.end_time, most_requests_later));
    life.latest_end_time = std::max(life.end_time, latest);
  }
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

std::vector<Demand> find_demands(const PlanInput& input, std::size_t process, const Plan& plan) {
  const trace::Process& traced = input.trace.processes[process];
  std::map<std::pair<std::uint32_t, MemoryKind>, Demand> by_context;
  const auto demand_of = [&](std::uint32_t context, MemoryKind memory) -> Demand& {
    return by_context.try_emplace({context, memory}, Demand{memory, &traced.contexts[context]})
        .first->second;
  };
  const std::vector<std::uint64_t> sites = digest_stacks(traced);
  for_each_buffer(input, process, [&](const Buffer& buffer) {
    std::optional<Lifetime> life = lifetime_of(buffer, plan);
    if (!life || plan.unpooled_kinds[index_of(buffer.memory)]) {
      return;
    }
    const trace::AllocationRecord& made = buffer.allocation.made;
    life->latest_end_time = plan.headroom > 0 ? buffer.awaited_time : 0;
    life->site = sites[made.stack];
    life->thread = made.thread;
    life->work = buffer.work;
    life->shape = buffer.shape;
    Demand& demand = demand_of(made.context, buffer.memory);
    demand.lifetimes.push_back(*life);
    if (buffer.is_exported) {
      demand.exported_sizes.insert(life->size_bytes);
    }
  });
  for (const trace::Array& array : traced.arrays) {
    demand_of(array.made.context, MemoryKind::array)
        .lifetimes.push_back({.size_bytes = array.made.size_bytes,
                              .start_time = array.made.time,
                              .end_time = array.destroyed,
                              .shape = &array.made.shape});
  }
  std::vector<Demand> demands;
  for (auto& [key, demand] : by_context) {
    std::ranges::sort(demand.lifetimes, {},
                      [](const Lifetime& life) { return std::pair(life.start_time, life.place); });
    bound_late_releases(demand.lifetimes);
    demands.push_back(std::move(demand));
  }
  std::ranges::sort(demands, {},
                    [](const Demand& demand) { return demand.lifetimes[0].start_time; });
  return demands;
}

}  // namespace tactus::optimizer
