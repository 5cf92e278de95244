#include "optimizer/plan/objects.hpp"

#include <algorithm>

#include "optimizer/plan/roles.hpp"
#include "optimizer/pool/object_cache.hpp"

namespace tactus::optimizer {
namespace {

using Objects = std::multiset<std::pair<ObjectShape, std::uint64_t>>;

/// An image's size follows from its shape.
bool has_sides(const ObjectShape& shape) {
  return shape.width != 0;
}

std::uint64_t capacity_for(const ObjectShape& shape, std::uint64_t size_bytes, double headroom) {
  return has_sides(shape) ? size_bytes : with_headroom(size_bytes, headroom);
}

/// Takes one out for the request. Says if it had to be made or enlarged.
std::uint64_t take_object(Objects& unused, const ObjectShape& shape, std::uint64_t size_bytes,
                          bool& has_changed) {
  const auto larger = unused.lower_bound({shape, size_bytes});
  if (larger != unused.end() && larger->first == shape) {
    return unused.extract(larger).value().second;
  }
  has_changed = true;
  if (larger != unused.begin() && std::prev(larger)->first == shape &&
      are_of_like_size(std::prev(larger)->second, size_bytes)) {
    unused.erase(std::prev(larger));
  }
  return size_bytes;
}

/// Returns whether the objects had to change.
bool serve(const Demand& run, ReleaseOrder order, double headroom, Objects& unused) {
  bool has_changed = false;
  std::unordered_map<std::size_t, std::uint64_t> capacities;
  walk(
      run, order,
      [&](std::size_t index) {
        const Lifetime& life = run.lifetimes[index];
        capacities[index] = take_object(
            unused, *life.shape, capacity_for(*life.shape, life.size_bytes, headroom), has_changed);
      },
      [&](std::size_t index) {
        unused.emplace(*run.lifetimes[index].shape, capacities.extract(index).mapped());
      });
  return has_changed;
}

void add_enlarged_runs(PoolDemand& demand, const Roles& roles) {
  std::map<std::uint32_t, std::uint64_t> capacities;
  for (std::size_t run = 0; run < roles.size(); ++run) {
    for (std::size_t index = 0; index < roles[run].size(); ++index) {
      std::uint64_t& capacity = capacities[roles[run][index]];
      capacity = std::max(capacity, demand.runs[run].lifetimes[index].size_bytes);
    }
  }
  for (std::size_t run = 0; run < roles.size(); ++run) {
    Demand enlarged = demand.runs[run];
    for (std::size_t index = 0; index < roles[run].size(); ++index) {
      Lifetime& life = enlarged.lifetimes[index];
      if (roles[run][index] != 0 && !has_sides(*life.shape)) {
        life.size_bytes = capacities[roles[run][index]];
      }
    }
    // Far more shows that unlike buffers were taken for one.
    const std::uint64_t peak_bytes = live_peak(enlarged);
    const std::uint64_t traced_bytes = live_peak(demand.runs[run]);
    if (peak_bytes > traced_bytes && peak_bytes <= 2 * traced_bytes) {
      demand.runs.push_back(std::move(enlarged));
    }
  }
}

}  // namespace

void add_runs_at_capacity(PoolDemand& demand) {
  const Roles roles = find_roles(demand);
  // In no regular order, the last of a call stack's buffers is seen too seldom to know its sizes.
  const Roles by_site = come_in_turn(roles) ? Roles{} : roles_by_site(demand);
  add_enlarged_runs(demand, roles);
  add_enlarged_runs(demand, by_site);
}

std::vector<PlannedObject> plan_objects(const PoolDemand& demand, double headroom) {
  // Starting from none, results that are kept would each take the object of a larger temporary.
  Objects objects;
  for (const PlannedObject& object : learn_objects(demand)) {
    objects.emplace(object.shape, capacity_for(object.shape, object.size_bytes, headroom));
  }
  const ReleaseOrder orders = count_orders(demand.runs);
  // A change alters which objects earlier requests would have taken. They only ever grow.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Demand& run : demand.runs) {
      has_changed |= serve(run, all_late, headroom, objects);
      for (ReleaseOrder order = as_traced; order < orders; ++order) {
        has_changed |= serve(run, order, 0, objects);
      }
    }
  }
  std::vector<PlannedObject> planned;
  for (const auto& [shape, size_bytes] : objects) {
    planned.push_back({size_bytes, shape});
  }
  return planned;
}

void drop_needless_objects(const PoolDemand& demand, std::uint64_t most_bytes, PoolPlan& pool) {
  // Each try is a replay, so only the largest are tried.
  constexpr std::size_t most_tries = 16;
  const ReleaseOrder orders = count_orders(demand.runs);
  std::vector<PlannedObject> candidates = pool.objects;
  std::ranges::stable_sort(candidates, std::greater{}, &PlannedObject::size_bytes);
  candidates.resize(std::min(candidates.size(), most_tries));
  for (const PlannedObject& object : candidates) {
    if (pool.pool_bytes <= most_bytes) {
      return;
    }
    PoolPlan fewer = pool;
    fewer.objects.erase(std::ranges::find(fewer.objects, object));
    fewer.pool_bytes -= object.size_bytes;
    fewer.lower_bound_bytes = fewer.pool_bytes;
    if (replay(demand, fewer, orders).misses == 0) {
      pool = std::move(fewer);
    }
  }
}

void drop_passing_shapes(const PoolDemand& demand, PoolPlan& pool) {
  constexpr std::uint64_t fewest_tested = 16;
  const SelfTest test = pool.self_test.value_or(SelfTest{});
  if (pool.objects.empty() || !has_sides(pool.objects.front().shape) ||
      test.requests < fewest_tested || 2 * test.hits >= test.requests) {
    return;
  }
  std::map<ObjectShape, std::uint64_t> requests;
  for (const Demand& run : demand.runs) {
    for (const Lifetime& life : run.lifetimes) {
      ++requests[*life.shape];
    }
  }
  std::ranges::stable_sort(pool.objects, std::greater{},
                           [&](const PlannedObject& object) { return requests[object.shape]; });
  while (!pool.objects.empty() && pool.pool_bytes > pool.unplanned_bytes) {
    pool.pool_bytes -= pool.objects.back().size_bytes;
    pool.objects.pop_back();
  }
  pool.lower_bound_bytes = pool.pool_bytes;
}

}  // namespace tactus::optimizer
