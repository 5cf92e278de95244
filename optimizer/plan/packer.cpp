#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {
namespace {

/// Disjoint ranges of offsets, start to end. Touching ranges are joined, which keeps sets small.
using RangeSet = std::map<std::uint64_t, std::uint64_t>;

void add_range(RangeSet& set, std::uint64_t start, std::uint64_t end) {
  auto next = set.upper_bound(start);
  if (next != set.begin() && std::prev(next)->second >= start) {
    --next;
    if (next->second >= end) {
      return;
    }
    start = next->first;
  }
  while (next != set.end() && next->first <= end) {
    end = std::max(end, next->second);
    next = set.erase(next);
  }
  set.emplace_hint(next, start, end);
}

/// Which offsets are taken at which times: a segment tree over time, so that placing an item does
/// not mean looking at every item that was placed before it.
class Occupancy {
 public:
  explicit Occupancy(std::span<const Item> items) {
    // Two intervals overlap exactly when one holds the other's start, so only starts matter.
    for (const Item& item : items) {
      for (const Interval& interval : item.live) {
        starts_.push_back(interval.start);
      }
    }
    std::ranges::sort(starts_);
    starts_.erase(std::unique(starts_.begin(), starts_.end()), starts_.end());
    nodes_.resize(2 * starts_.size());
  }

  std::uint64_t lowest_fit(const Item& item) {
    RangeSet taken;
    visit(item, [&](const Node& node, bool covered) {
      for (const auto& [start, end] : covered ? node.at_some_time : node.throughout) {
        add_range(taken, start, end);
      }
    });
    std::uint64_t offset = 0;
    for (const auto& [start, end] : taken) {
      if (start - offset >= item.size) {
        break;
      }
      offset = end;
    }
    return offset;
  }

  void occupy(const Item& item, std::uint64_t offset) {
    visit(item, [&](Node& node, bool covered) {
      add_range(node.at_some_time, offset, offset + item.size);
      if (covered) {
        add_range(node.throughout, offset, offset + item.size);
      }
    });
  }

 private:
  struct Node {
    RangeSet throughout;
    RangeSet at_some_time;
  };

  using Visitor = std::function<void(Node& node, bool covered)>;

  std::uint64_t rank(std::uint64_t time) const {
    return std::ranges::lower_bound(starts_, time) - starts_.begin();
  }

  void visit(const Item& item, const Visitor& visitor) {
    for (const Interval& interval : item.live) {
      descend(0, {0, starts_.size()}, {rank(interval.start), rank(interval.end)}, visitor);
    }
  }

  // Nodes are in pre-order: a subtree with n leaves takes 2n - 1 of them.
  void descend(std::size_t node, Interval span, Interval wanted, const Visitor& visitor) {
    if (wanted.end <= span.start || span.end <= wanted.start) {
      return;
    }
    const bool covered = wanted.start <= span.start && span.end <= wanted.end;
    visitor(nodes_[node], covered);
    if (!covered) {
      const std::uint64_t middle = std::midpoint(span.start, span.end);
      descend(node + 1, {span.start, middle}, wanted, visitor);
      descend(node + 2 * (middle - span.start), {middle, span.end}, wanted, visitor);
    }
  }

  std::vector<std::uint64_t> starts_;
  std::vector<Node> nodes_;
};

using Priority = double (*)(const Item&);

double by_size(const Item& item) {
  return static_cast<double>(item.size);
}

double by_time_live(const Item& item) {
  double total = 0;
  for (const Interval& interval : item.live) {
    total += static_cast<double>(interval.end - interval.start);
  }
  return total;
}

double by_area(const Item& item) {
  return by_size(item) * by_time_live(item);
}

Packing pack_greedily(std::span<const Item> items, Priority priority) {
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t index = 0; index < items.size(); ++index) {
    order.emplace_back(-priority(items[index]), index);
  }
  std::ranges::sort(order);
  Occupancy occupancy(items);
  Packing packing{std::vector<std::uint64_t>(items.size()), 0};
  for (const auto& [ignored, index] : order) {
    const std::uint64_t offset = occupancy.lowest_fit(items[index]);
    occupancy.occupy(items[index], offset);
    packing.offsets[index] = offset;
    packing.height = std::max(packing.height, offset + items[index].size);
  }
  return packing;
}

}  // namespace

Packing pack(std::span<const Item> items) {
  const std::uint64_t floor = lower_bound(items);
  Packing best = pack_greedily(items, by_size);
  for (const Priority priority : {by_area, by_time_live}) {
    if (best.height == floor) {
      break;
    }
    Packing other = pack_greedily(items, priority);
    if (other.height < best.height) {
      best = std::move(other);
    }
  }
  return best;
}

std::uint64_t lower_bound(std::span<const Item> items) {
  std::vector<std::pair<std::uint64_t, std::int64_t>> changes;
  for (const Item& item : items) {
    const auto size = static_cast<std::int64_t>(item.size);
    for (const Interval& interval : item.live) {
      changes.emplace_back(interval.start, size);
      changes.emplace_back(interval.end, -size);
    }
  }
  std::ranges::sort(changes);
  std::int64_t live = 0;
  std::int64_t most = 0;
  for (const auto& [time, change] : changes) {
    live += change;
    most = std::max(most, live);
  }
  return most;
}

}  // namespace tactus::optimizer
