#pragma once

// Runs traced requests through the pool's own code, with no driver.

#include <queue>

#include "optimizer/footprint.hpp"
#include "optimizer/plan/lifetimes.hpp"

namespace tactus::optimizer {

/// When the buffers that a callback may release are released. Any other number mixes the two.
using ReleaseOrder = unsigned;
constexpr ReleaseOrder as_traced = 0;
constexpr ReleaseOrder all_late = 1;

/// How many orders, from `as_traced` on, a plan has to serve.
ReleaseOrder count_orders(std::span<const Demand> runs);

std::uint64_t end_time_of(const Lifetime& life, ReleaseOrder order);

/// Calls `take(index)` and `release(index)` in the order of time, and releases all at the end.
void walk(const Demand& run, ReleaseOrder order, auto take, auto release) {
  using Held = std::pair<std::uint64_t, std::size_t>;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held;
  for (std::size_t index = 0; index < run.lifetimes.size(); ++index) {
    const Lifetime& life = run.lifetimes[index];
    for (; !held.empty() && held.top().first < life.start_time; held.pop()) {
      release(held.top().second);
    }
    take(index);
    held.emplace(end_time_of(life, order), index);
  }
  for (; !held.empty(); held.pop()) {
    release(held.top().second);
  }
}

std::uint64_t live_peak(const Demand& run);

/// The requests of a run from this one on are held out of the plan that is tested.
inline std::size_t first_held_out(const Demand& run) {
  return run.lifetimes.size() - run.lifetimes.size() / 4;
}

/// All that one pool has to serve.
struct PoolDemand {
  std::vector<Demand> runs;
  Spacing spacing;
  /// The device's largest buffer, or UINT64_MAX.
  std::uint64_t block_bytes = UINT64_MAX;
};

struct Replay {
  /// The most that the pool held in any run.
  std::uint64_t peak_bytes = 0;
  std::uint64_t misses = 0;
  SelfTest held_out;
};

/// An empty plan gives the pool that learns. Blocks grow in place where the running pool's would.
Replay replay(const PoolDemand& demand, const PoolPlan& plan, ReleaseOrder orders);

/// What a pool of whole objects that has no plan holds after all the runs.
std::vector<PlannedObject> learn_objects(const PoolDemand& demand);

/// The size that the plan's one block would have to grow to.
std::uint64_t bytes_reached(const PoolDemand& demand, const PoolPlan& plan, ReleaseOrder orders);

}  // namespace tactus::optimizer
