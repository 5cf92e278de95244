#include "optimizer/plan/replay.hpp"

#include "optimizer/pool/arena.hpp"
#include "optimizer/pool/object_cache.hpp"

namespace tactus::optimizer {
namespace {

PlannedPool as_the_pool_sees(const PoolPlan& plan) {
  return {.bytes = plan.pool_bytes,
          .block_bytes = plan.block_bytes == 0 ? UINT64_MAX : plan.block_bytes,
          .slots = plan.slots,
          .objects = plan.objects,
          .uses_free_room = plan.uses_free_room};
}

template <typename Layout>
void replay_run(Layout& layout, const Demand& run, ReleaseOrder order, bool trims, Replay& result) {
  std::unordered_map<std::size_t, Placement> placements;
  const auto take = [&](std::size_t index) {
    const Lifetime& life = run.lifetimes[index];
    const Request request{.size_bytes = life.size_bytes, .shape = life.shape};
    std::optional<Placement> placement = layout.place(request);
    while (!placement) {
      const NewBlock block = layout.growth_for(request);
      if (trims) {
        layout.trim_blocks(block.wanted_bytes, request);
      }
      layout.add_block(block, trims ? block.wanted_bytes : block.least_bytes, request);
      placement = layout.place(request);
    }
    result.peak_bytes = std::max(result.peak_bytes, layout.held_bytes());
    result.misses += placement->is_foreseen ? 0 : 1;
    if (index >= first_held_out(run)) {
      ++result.held_out.requests;
      result.held_out.hits += placement->is_foreseen ? 1 : 0;
    }
    placements.emplace(index, *std::move(placement));
  };
  walk(run, order, take,
       [&](std::size_t index) { layout.vacate(placements.extract(index).mapped()); });
}

template <typename Layout>
Replay replay_all(const PoolDemand& demand, const PoolPlan& plan, ReleaseOrder orders, bool trims,
                  auto... layout_arguments) {
  Replay result;
  for (const Demand& run : demand.runs) {
    for (ReleaseOrder order = as_traced; order < orders; ++order) {
      Layout layout(layout_arguments...);
      if (plan.pool_bytes > 0) {
        layout.add_plan(as_the_pool_sees(plan));
      }
      replay_run(layout, run, order, trims, result);
    }
  }
  return result;
}

}  // namespace

ReleaseOrder count_orders(std::span<const Demand> runs) {
  constexpr ReleaseOrder with_callbacks = 24;
  const auto has_late = [](const Demand& run) {
    return std::ranges::any_of(
        run.lifetimes, [](const Lifetime& life) { return life.latest_end_time > life.end_time; });
  };
  return std::ranges::any_of(runs, has_late) ? with_callbacks : 1;
}

std::uint64_t end_time_of(const Lifetime& life, ReleaseOrder order) {
  const std::uint64_t latest = std::max(life.end_time, life.latest_end_time);
  if (order <= all_late) {
    return order == as_traced ? life.end_time : latest;
  }
  const std::uint64_t mixed = (life.start_time + order * golden_multiplier) * golden_multiplier;
  constexpr std::uint64_t steps = 4;
  return life.end_time + (latest - life.end_time) / steps * ((mixed >> 40) % (steps + 1));
}

std::uint64_t live_peak(const Demand& run) {
  std::uint64_t live_bytes = 0;
  std::uint64_t peak_bytes = 0;
  walk(
      run, as_traced,
      [&](std::size_t index) {
        live_bytes += run.lifetimes[index].size_bytes;
        peak_bytes = std::max(peak_bytes, live_bytes);
      },
      [&](std::size_t index) { live_bytes -= run.lifetimes[index].size_bytes; });
  return peak_bytes;
}

Replay replay(const PoolDemand& demand, const PoolPlan& plan, ReleaseOrder orders) {
  const MemoryKind memory = demand.runs.front().memory;
  if (traits_of(memory).is_kept_whole) {
    return replay_all<ObjectCache>(demand, plan, orders, true);
  }
  const bool is_mapped = memory == MemoryKind::device || memory == MemoryKind::stream_ordered;
  // A planned block is not counted as rounded, since with --strict it is not.
  const std::uint64_t page_bytes = is_mapped && plan.pool_bytes == 0 ? cuda_page_bytes : 0;
  return replay_all<Arena>(
      demand, plan, orders, true, demand.spacing,
      Mapping{page_bytes, memory == MemoryKind::stream_ordered && page_bytes != 0});
}

std::vector<PlannedObject> learn_objects(const PoolDemand& demand) {
  ObjectCache cache;
  Replay ignored;
  for (const Demand& run : demand.runs) {
    replay_run(cache, run, as_traced, true, ignored);
  }
  return cache.objects();
}

std::uint64_t bytes_reached(const PoolDemand& demand, const PoolPlan& plan, ReleaseOrder orders) {
  return replay_all<Arena>(demand, plan, orders, false, demand.spacing,
                           Mapping{demand.spacing.alignment_bytes, true})
      .peak_bytes;
}

}  // namespace tactus::optimizer
