#include "optimizer/plan/planner.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

#include "core/base/fail.hpp"
#include "core/suballoc/address.hpp"
#include "optimizer/plan/interleavings.hpp"
#include "optimizer/plan/mirror_classes.hpp"
#include "optimizer/plan/objects.hpp"
#include "optimizer/plan/roles.hpp"

namespace tactus::optimizer {
namespace {

void add_run(PoolDemand& pool, Demand run, std::uint64_t granularity_bytes) {
  const trace::Context& context = *run.context;
  std::uint64_t& alignment = pool.spacing.alignment_bytes;
  alignment = std::lcm(alignment, traits_of(run.memory).is_cuda ? cuda_spacing.alignment_bytes
                                                                : context.alignment_bytes);
  // On a CPU the driver's distances are those of the heap, which the pool has no part in.
  if (!context.is_cpu && std::has_single_bit(granularity_bytes)) {
    alignment = std::lcm(alignment, granularity_bytes);
  }
  pool.spacing.staggered = pool.spacing.staggered || context.is_cpu;
  if (context.max_allocation_bytes != 0) {
    pool.block_bytes = std::min(pool.block_bytes, context.max_allocation_bytes);
  }
  if (pool.block_bytes != no_limit) {
    pool.block_bytes = pool.block_bytes / alignment * alignment;
  }
  pool.runs.push_back(std::move(run));
}

using PoolKey = std::tuple<std::string, MemoryKind, std::uint32_t>;

std::map<PoolKey, PoolDemand> gather_demands(std::span<const PlanInput> inputs, const Plan& plan,
                                             const PlannerOptions& options) {
  std::map<PoolKey, PoolDemand> pools;
  for (const PlanInput& input : inputs) {
    for (std::size_t process = 0; process < input.trace.processes.size(); ++process) {
      const std::string program = Path(input.trace.processes[process].program).filename();
      std::map<MemoryKind, std::uint32_t> contexts;
      for (Demand& run : find_demands(input, process, plan)) {
        const std::uint64_t granularity_bytes =
            options.granularity_bytes ? options.granularity_bytes(*run.context) : 1;
        PoolDemand& pool = pools[{program, run.memory, contexts[run.memory]++}];
        add_run(pool, std::move(run), granularity_bytes);
      }
    }
  }
  return pools;
}

/// Takes out the requests that are shared with other processes or too large, and gives their sizes.
std::vector<std::uint64_t> remove_unpooled(PoolDemand& demand) {
  std::set<std::uint64_t> sizes;
  for (const Demand& run : demand.runs) {
    sizes.insert(run.exported_sizes.begin(), run.exported_sizes.end());
    for (const Lifetime& life : run.lifetimes) {
      if (life.size_bytes == 0 || life.size_bytes > largest_block_bytes) {
        fail("the trace holds a buffer of {} bytes, which no pool can serve", life.size_bytes);
      }
      if (demand.spacing.footprint(life.size_bytes) > demand.block_bytes) {
        sizes.insert(life.size_bytes);
      }
    }
  }
  for (Demand& run : demand.runs) {
    std::erase_if(run.lifetimes,
                  [&](const Lifetime& life) { return sizes.contains(life.size_bytes); });
  }
  return {sizes.begin(), sizes.end()};
}

struct PoolProblem {
  PoolDemand demand;
  /// One for each slot.
  std::vector<Item> items;
  /// Whether another run's requests can be expected to find their slots.
  bool is_regular = true;
};

/// Gives the pool its objects, or its slots without their offsets.
PoolProblem pose_problem(PoolDemand demand, double headroom, PoolPlan& pool) {
  PoolProblem problem{std::move(demand)};
  pool.unplanned_bytes = replay(problem.demand, {}, 1).peak_bytes;
  if (headroom > 0) {
    add_interleavings(problem.demand);
  }
  if (traits_of(pool.memory).is_kept_whole) {
    if (headroom > 0) {
      add_runs_at_capacity(problem.demand);
    }
    pool.objects = plan_objects(problem.demand, headroom);
    for (const PlannedObject& object : pool.objects) {
      pool.pool_bytes += object.size_bytes;
    }
    pool.lower_bound_bytes = pool.pool_bytes;
    if (pool.pool_bytes > largest_block_bytes) {
      fail("the trace needs objects of {} bytes, which no pool can hold", pool.pool_bytes);
    }
    return problem;
  }
  const Roles roles = find_roles(problem.demand);
  problem.is_regular = come_in_turn(roles);
  SlotTable table = assign_slots(problem.demand, roles, headroom);
  pool.slots = std::move(table.slots);
  pool.uses_free_room = headroom > 0;
  problem.items = std::move(table.items);
  return problem;
}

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
    if (problems[index].items.empty()) {
      continue;
    }
    PackOptions search = options;
    search.block_bytes = problems[index].demand.block_bytes;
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

/// Lets a pool of one block use its free room, and enlarges it until that serves every request.
/// Says whether it does.
bool enlarge_to_serve(const PoolDemand& demand, ReleaseOrder orders, PoolPlan& pool) {
  constexpr int most_rounds = 16;
  PoolPlan larger = pool;
  larger.uses_free_room = true;
  // A larger block has other holes, so the requests may go elsewhere in it.
  for (int round = 0; round < most_rounds && pool.block_bytes == 0; ++round) {
    const std::uint64_t bytes = bytes_reached(demand, larger, orders);
    if (bytes > std::min(demand.block_bytes, largest_block_bytes)) {
      break;
    }
    if (bytes == larger.pool_bytes) {
      pool = std::move(larger);
      return true;
    }
    larger.pool_bytes = bytes;
  }
  return false;
}

/// Runs the traces through the pool with this layout, mends what that shows, and drops the slots
/// if the pool does better without them.
void settle(const PoolProblem& problem, double headroom, PoolPlan& pool) {
  const PoolDemand& demand = problem.demand;
  const ReleaseOrder orders = count_orders(demand.runs);
  // With headroom there may be more to serve than the traces hold.
  const std::uint64_t most_bytes =
      headroom > 0 ? with_headroom(replay(demand, {}, orders).peak_bytes, headroom)
                   : pool.unplanned_bytes;
  if (pool.slots.empty()) {
    drop_needless_objects(demand, most_bytes, pool);
    return;
  }
  if (replay(demand, pool, orders).misses > 0) {
    enlarge_to_serve(demand, orders, pool);
  }
  // Requests that land in each other's slots leave the headroom in pieces that nothing fits.
  const bool are_slots_in_the_way = headroom > 0 && !problem.is_regular;
  if (!are_slots_in_the_way && pool.pool_bytes <= most_bytes) {
    return;
  }
  PoolPlan bare{.pool_bytes = demand.spacing.alignment_bytes};
  if (!enlarge_to_serve(demand, orders, bare)) {
    return;
  }
  bare.pool_bytes =
      round_up(with_headroom(bare.pool_bytes, headroom), demand.spacing.alignment_bytes);
  if (enlarge_to_serve(demand, orders, bare) &&
      bare.pool_bytes < std::max(pool.pool_bytes, most_bytes)) {
    pool.slots.clear();
    pool.uses_free_room = true;
    pool.block_bytes = 0;
    pool.pool_bytes = bare.pool_bytes;
    pool.lower_bound_bytes = lower_bound(assign_slots(demand, {}, 0).items);
  }
}

/// Whether memory is given back and asked for again, as in a loop.
bool reuses_memory(const Demand& run) {
  constexpr std::size_t fewest_requests = 8;
  const std::size_t held_out = first_held_out(run);
  return run.lifetimes.size() >= fewest_requests &&
         std::any_of(run.lifetimes.begin(), run.lifetimes.end(), [&](const Lifetime& life) {
           return life.end_time < run.lifetimes[held_out].start_time;
         });
}

/// Plans from the start of each run in the same way, though with a quick layout, and replays all.
std::optional<SelfTest> test_on_held_out(const PoolDemand& demand, double headroom,
                                         const PackOptions& options) {
  if (std::ranges::none_of(demand.runs, reuses_memory)) {
    return std::nullopt;
  }
  PoolDemand start = demand;
  for (Demand& run : start.runs) {
    run.lifetimes.resize(first_held_out(run));
  }
  Plan plan{.pools = {{.memory = demand.runs.front().memory}}};
  const PoolProblem problem = pose_problem(std::move(start), headroom, plan.pools[0]);
  lay_out(plan, {&problem, 1}, {.effort = 1, .seed = options.seed});
  settle(problem, headroom, plan.pools[0]);
  return replay(demand, plan.pools[0], 1).held_out;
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

bool has_callbacks(const PlanInput& input) {
  return std::ranges::any_of(input.uses,
                             [](const ProcessUses& uses) { return !uses.awaited_times.empty(); });
}

MemoryKinds kinds_not_traced(std::span<const PlanInput> inputs) {
  constexpr std::uint32_t first_with_shapes = 6;
  const auto is_older = [](const PlanInput& input) {
    return std::ranges::any_of(input.trace.processes, [](const trace::Process& process) {
      return process.header.version < first_with_shapes;
    });
  };
  return std::ranges::any_of(inputs, is_older) ? newly_pooled_kinds() : MemoryKinds{};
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
  MirrorVerdicts mirrors = find_mirror_classes(inputs);
  Plan plan{.short_lifetimes = options.short_lifetimes,
            .mirrored = std::move(mirrors.mirrored),
            .zero_copy = options.zero_copy,
            .stack_bytes = largest_stack(inputs),
            .headroom = options.headroom,
            .unpooled_kinds = kinds_not_traced(inputs),
            .unshared = std::move(mirrors.unshared),
            .has_callbacks = std::ranges::any_of(inputs, has_callbacks)};
  if (options.short_lifetimes) {
    plan.final_histories = find_final_histories(inputs);
  }
  std::vector<PoolProblem> problems;
  for (auto& [key, demand] : gather_demands(inputs, plan, options)) {
    const auto& [program, memory, context] = key;
    PoolPlan& pool = plan.pools.emplace_back(PoolPlan{program, context, memory});
    pool.unpooled_sizes = remove_unpooled(demand);
    for (const Demand& run : demand.runs) {
      pool.buffers += run.lifetimes.size();
    }
    // Before the search, which takes all the time that is left.
    pool.self_test = test_on_held_out(demand, options.headroom, options.search);
    problems.push_back(pose_problem(std::move(demand), options.headroom, pool));
  }
  if (problems.size() > 1 && options.search.capacity) {
    lay_out_within_capacity(plan, problems, options.search);
  } else {
    lay_out(plan, problems, options.search);
  }
  for (std::size_t index = 0; index < problems.size(); ++index) {
    settle(problems[index], options.headroom, plan.pools[index]);
    drop_passing_shapes(problems[index].demand, plan.pools[index]);
  }
  return plan;
}

}  // namespace tactus::optimizer
