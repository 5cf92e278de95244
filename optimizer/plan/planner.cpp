#include "optimizer/plan/planner.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>
#include <tuple>

#include "core/base/fail.hpp"
#include "core/suballoc/address.hpp"
#include "optimizer/footprint.hpp"
#include "optimizer/plan/lifetimes.hpp"

namespace tactus::optimizer {
namespace {

/// The slots of one pool. It replays the running pool's slot assignment, which gives each buffer
/// the first unused slot of its size. So a loop's iterations fall on the same slots however many
/// there are, and nothing depends on which allocation is the Nth.
class SlotTable {
 public:
  /// Runs lie end to end in time, so the layout serves each of them.
  void add_run(const Demand& demand, std::uint64_t granularity_bytes) {
    const trace::Context& context = *demand.context;
    const bool is_cuda = traits_of(demand.memory).is_cuda;
    spacing_.alignment_bytes = std::lcm(
        spacing_.alignment_bytes, is_cuda ? cuda_spacing.alignment_bytes : context.alignment_bytes);
    // On a CPU the driver's distances are those of the heap, which the pool has no part in.
    if (!context.is_cpu && std::has_single_bit(granularity_bytes)) {
      spacing_.alignment_bytes = std::lcm(spacing_.alignment_bytes, granularity_bytes);
    }
    spacing_.staggered = spacing_.staggered || context.is_cpu;
    if (context.max_allocation_bytes != 0) {
      largest_bytes_ = std::min(largest_bytes_, context.max_allocation_bytes);
    }
    unpooled_sizes_.insert(demand.exported_sizes.begin(), demand.exported_sizes.end());
    for (const Lifetime& life : demand.lifetimes) {
      release_before(life.start_time);
      SizeClass& slots = by_size_[life.size_bytes];
      const std::size_t slot = slots.take();
      slots.live[slot].push_back({.start = clock_++});
      held_.emplace(life.end_time, life.size_bytes, slot);
    }
    while (!held_.empty()) {
      release_first();
    }
  }

  /// Lists the pool's slots, and gives the item that stands for each.
  std::vector<Item> list_slots(PoolPlan& pool) {
    std::vector<Item> items;
    for (auto& [size, slots] : by_size_) {
      if (size == 0 || size > largest_block_bytes) {
        fail("the trace holds a buffer of {} bytes, which no pool can serve", size);
      }
      if (spacing_.footprint(size) > block_bytes()) {
        unpooled_sizes_.insert(size);
      }
      if (unpooled_sizes_.contains(size)) {
        continue;
      }
      for (std::vector<LiveRange>& live : slots.live) {
        pool.buffers += live.size();
        items.push_back({spacing_.footprint(size), std::move(live)});
        pool.slots.push_back({.size_bytes = size});
      }
    }
    pool.unpooled_sizes.assign(unpooled_sizes_.begin(), unpooled_sizes_.end());
    return items;
  }

  std::uint64_t block_bytes() const {
    const std::uint64_t alignment = spacing_.alignment_bytes;
    return largest_bytes_ == no_limit ? no_limit : largest_bytes_ / alignment * alignment;
  }

 private:
  struct SizeClass {
    std::vector<std::vector<LiveRange>> live;
    std::set<std::size_t> unused;

    std::size_t take() {
      if (unused.empty()) {
        live.emplace_back();
        return live.size() - 1;
      }
      return unused.extract(unused.begin()).value();
    }
  };

  /// The end, size and slot of a live buffer.
  using Held = std::tuple<std::uint64_t, std::uint64_t, std::size_t>;

  void release_first() {
    const auto [time, size, slot] = held_.top();
    held_.pop();
    SizeClass& slots = by_size_[size];
    slots.live[slot].back().end = clock_++;
    slots.unused.insert(slot);
  }

  void release_before(std::uint64_t time) {
    while (!held_.empty() && std::get<0>(held_.top()) < time) {
      release_first();
    }
  }

  std::map<std::uint64_t, SizeClass> by_size_;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held_;
  Spacing spacing_;
  std::uint64_t largest_bytes_ = no_limit;
  std::set<std::uint64_t> unpooled_sizes_;
  std::uint64_t clock_ = 0;
};

using PoolKey = std::tuple<std::string, MemoryKind, std::uint32_t>;

std::map<PoolKey, SlotTable> assign_slots(std::span<const PlanInput> inputs, const Plan& plan,
                                          const PlannerOptions& options) {
  std::map<PoolKey, SlotTable> tables;
  for (const PlanInput& input : inputs) {
    for (std::size_t process = 0; process < input.trace.processes.size(); ++process) {
      const std::string program = Path(input.trace.processes[process].program).filename();
      std::map<MemoryKind, std::uint32_t> contexts;
      for (const Demand& demand : find_demands(input, process, plan)) {
        tables[{program, demand.memory, contexts[demand.memory]++}].add_run(
            demand, options.granularity_bytes ? options.granularity_bytes(*demand.context) : 1);
      }
    }
  }
  return tables;
}

struct PoolProblem {
  /// One for each slot.
  std::vector<Item> items;
  std::uint64_t block_bytes = no_limit;
};

void adopt(PoolPlan& pool, const Packing& packing, std::uint64_t block_bytes) {
  if (packing.height > largest_block_bytes) {
    fail("the trace needs a pool of {} bytes, which is more than one can hold", packing.height);
  }
  pool.pool_bytes = packing.height;
  pool.block_bytes = 0;
  for (std::size_t slot = 0; slot < pool.slots.size(); ++slot) {
    pool.slots[slot].offset_bytes = packing.offsets[slot];
    pool.block_bytes = packing.offsets[slot] >= block_bytes ? block_bytes : pool.block_bytes;
  }
}

/// A pool that has a smaller layout already keeps it.
void lay_out(Plan& plan, std::span<const PoolProblem> problems, const PackOptions& options) {
  for (std::size_t index = 0; index < problems.size(); ++index) {
    PackOptions search = options;
    search.block_bytes = problems[index].block_bytes;
    if (const auto now = std::chrono::steady_clock::now(); search.deadline) {
      search.deadline = now + (*search.deadline - now) / static_cast<int>(problems.size() - index);
    }
    const Packing packing = pack_and_check(problems[index].items, search);
    PoolPlan& pool = plan.pools[index];
    if (pool.pool_bytes == 0 || packing.height < pool.pool_bytes) {
      adopt(pool, packing, search.block_bytes);
    }
    pool.lower_bound_bytes = std::max(pool.lower_bound_bytes, packing.lower_bound);
    plan.ran_out_of_time = plan.ran_out_of_time || packing.ran_out_of_time;
  }
}

/// Pools that share a capacity have none of their own. So each is made as small as it can be, with
/// more and more effort, until together they fit or are known not to.
void lay_out_within_capacity(Plan& plan, std::span<const PoolProblem> problems,
                             const PackOptions& options) {
  PackOptions round = options;
  round.capacity.reset();
  round.effort = std::min(options.effort, default_effort);
  for (;;) {
    lay_out(plan, problems, round);
    const bool is_settled = plan.largest_total(&PoolPlan::pool_bytes) <= *options.capacity ||
                            plan.largest_total(&PoolPlan::lower_bound_bytes) > *options.capacity;
    const bool is_late = options.deadline && std::chrono::steady_clock::now() >= *options.deadline;
    if (is_settled || is_late || round.effort == options.effort) {
      return;
    }
    round.effort += std::min(round.effort, options.effort - round.effort);
  }
}

std::uint64_t largest_stack(std::span<const PlanInput> inputs) {
  std::uint64_t largest = 0;
  for (const PlanInput& input : inputs) {
    for (const trace::Process& process : input.trace.processes) {
      for (const trace::StackNeedRecord& need : process.stack_needs) {
        // The program will set its own limit again.
        const bool counts = process.contexts[need.context].api == trace::Api::cuda &&
                            need.demand != trace::StackDemand::limit;
        largest = std::max(largest, counts ? need.bytes : 0);
      }
    }
  }
  return largest;
}

}  // namespace

Packing pack_and_check(std::span<const Item> items, const PackOptions& options) {
  Packing packing = pack(items, options);
  if (const std::string fault = find_fault(items, packing, options.block_bytes); !fault.empty()) {
    fail("the planner's layout failed its check, which is a bug in Tactus: {}", fault);
  }
  return packing;
}

Plan make_plan(std::span<const PlanInput> inputs, const PlannerOptions& options) {
  Plan plan{.short_lifetimes = options.short_lifetimes,
            .mirrored = find_mirror_classes(inputs),
            .zero_copy = options.zero_copy,
            .stack_bytes = largest_stack(inputs)};
  if (options.short_lifetimes) {
    plan.final_histories = find_final_histories(inputs);
  }
  std::vector<PoolProblem> problems;
  for (auto& [key, table] : assign_slots(inputs, plan, options)) {
    const auto& [program, memory, context] = key;
    PoolPlan& pool = plan.pools.emplace_back(PoolPlan{program, context, memory});
    problems.push_back({table.list_slots(pool), table.block_bytes()});
  }
  if (problems.size() > 1 && options.search.capacity) {
    lay_out_within_capacity(plan, problems, options.search);
  } else {
    lay_out(plan, problems, options.search);
  }
  return plan;
}

}  // namespace tactus::optimizer
