#include "optimizer/plan/objects.hpp"

namespace tactus::optimizer {
namespace {

using Objects = std::multiset<std::pair<ObjectShape, std::uint64_t>>;

/// Takes one out for the request. Says if it had to be made or enlarged.
std::uint64_t take_object(Objects& unused, const ObjectShape& shape, std::uint64_t size_bytes,
                          bool& has_changed) {
  const auto larger = unused.lower_bound({shape, size_bytes});
  // One that is far larger would be missed by a request of its own size.
  if (larger != unused.end() && larger->first == shape && larger->second <= 4 * size_bytes + kib) {
    return unused.extract(larger).value().second;
  }
  has_changed = true;
  if (larger != unused.begin() && std::prev(larger)->first == shape &&
      2 * std::prev(larger)->second >= size_bytes) {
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
        // An image's size follows from its shape.
        const double margin = life.shape->width != 0 ? 0 : headroom;
        capacities[index] =
            take_object(unused, *life.shape, with_headroom(life.size_bytes, margin), has_changed);
      },
      [&](std::size_t index) {
        unused.emplace(*run.lifetimes[index].shape, capacities.extract(index).mapped());
      });
  return has_changed;
}

}  // namespace

std::vector<PlannedObject> plan_objects(const PoolDemand& demand, double headroom) {
  Objects objects;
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

}  // namespace tactus::optimizer
