#include "optimizer/plan/greedy.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "core/suballoc/segregated_fit.hpp"
#include "optimizer/plan/blocks.hpp"

namespace tactus::optimizer {
namespace {

/// Disjoint ranges of offsets, in order. Touching ranges are joined, which keeps sets small.
using RangeSet = std::vector<Interval>;

void add_range(RangeSet& set, Interval range) {
  const auto first = std::ranges::lower_bound(set, range.start, {}, &Interval::end);
  auto last = first;
  for (; last != set.end() && last->start <= range.end; ++last) {
    range = {std::min(range.start, last->start), std::max(range.end, last->end)};
  }
  if (first == last) {
    set.insert(first, range);
  } else {
    *first = range;
    set.erase(first + 1, last);
  }
}

/// Which offsets are taken in which sections: a segment tree, so that placing an item does not
/// mean looking at every item that was placed before it.
class Occupancy {
 public:
  explicit Occupancy(std::size_t sections) : sections_(sections), nodes_(2 * sections) {}

  std::uint64_t lowest_fit(const Item& item, std::uint64_t block_bytes, Budget& budget) {
    // In the search's steps, which are simpler.
    constexpr std::uint64_t steps_for_a_node = 150;
    constexpr std::uint64_t steps_for_a_look = 2;
    unread_.clear();
    std::uint64_t steps = 0;
    visit(item, [&](const Node& node, bool covered) {
      steps += steps_for_a_node;
      if (const RangeSet& taken = covered ? node.at_some_time : node.throughout; !taken.empty()) {
        unread_.emplace_back(taken);
      }
    });
    std::uint64_t offset = 0;
    for (bool has_moved = true; has_moved;) {
      const std::uint64_t before = offset;
      offset = next_legal_offset(item, offset, block_bytes);
      for (auto taken = unread_.begin(); taken != unread_.end(); ++taken) {
        for (; !taken->empty() && taken->front().start < offset + item.size;
             *taken = taken->subspan(1)) {
          offset = std::max(offset, taken->front().end);
          steps += steps_for_a_look;
        }
      }
      steps += unread_.size() * steps_for_a_look;
      has_moved = offset != before;
    }
    budget.spend(steps);
    return offset;
  }

  void occupy(const Item& item, std::uint64_t offset) {
    visit(item, [&](Node& node, bool covered) {
      add_range(node.at_some_time, {offset, offset + item.size});
      if (covered) {
        add_range(node.throughout, {offset, offset + item.size});
      }
    });
  }

 private:
  struct Node {
    RangeSet throughout;
    RangeSet at_some_time;
  };

  void visit(const Item& item, const auto& visitor) {
    for (const LiveRange& range : item.live) {
      descend(0, {0, sections_}, {range.start, range.end}, visitor);
    }
  }

  // Nodes are in pre-order: a subtree with n leaves takes 2n - 1 of them.
  void descend(std::size_t node, Interval span, Interval wanted, const auto& visitor) {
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

  std::size_t sections_;
  std::vector<Node> nodes_;
  std::vector<std::span<const Interval>> unread_;
};

double priority_of(const Item& item, Priority priority) {
  double sections = 0;
  for (const LiveRange& range : item.live) {
    sections += static_cast<double>(range.end - range.start);
  }
  const auto size = static_cast<double>(item.size);
  if (priority == Priority::size) {
    return size;
  }
  return priority == Priority::area ? size * sections : sections;
}

}  // namespace

std::vector<double> priorities_of(const Part& part, Priority priority) {
  std::vector<double> priorities;
  priorities.reserve(part.items.size());
  for (const Item& item : part.items) {
    priorities.push_back(priority_of(item, priority));
  }
  return priorities;
}

Layout pack_in_time_order(const Part& part, std::uint64_t block_bytes) {
  std::uint64_t base = 0;
  for (const Item& item : part.items) {
    base = item.fixed_offset ? std::max(base, *item.fixed_offset + item.size) : base;
  }
  using Held = std::pair<std::uint64_t, SegregatedFit::Piece>;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held;
  SegregatedFit room;
  std::uint64_t blocks = 0;
  std::vector<std::uint64_t> offsets;
  for (const Item& item : part.items) {
    if (item.fixed_offset) {
      offsets.push_back(*item.fixed_offset);
      continue;
    }
    for (; !held.empty() && held.top().first <= item.live.front().start; held.pop()) {
      room.give(held.top().second);
    }
    const std::uint64_t padded = item.size + item.alignment - 1;
    std::optional<SegregatedFit::Piece> piece = room.take(padded);
    if (!piece) {
      const std::uint64_t start = blocks++ * block_bytes;
      piece = room.take_from(room.add_block(start, block_bytes), start, padded);
    }
    held.emplace(item.live.back().end, *piece);
    offsets.push_back(round_up(base + room.start_of(*piece), item.alignment));
  }
  return {part, std::move(offsets)};
}

std::optional<Layout> pack_greedily(const Part& part, std::span<const double> priorities,
                                    std::uint64_t block_bytes, Budget& budget) {
  Occupancy occupancy(part.sections);
  std::vector<std::uint64_t> offsets(part.items.size());
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(part.items.size());
  for (std::size_t index = 0; index < part.items.size(); ++index) {
    if (const Item& item = part.items[index]; item.fixed_offset) {
      offsets[index] = *item.fixed_offset;
      occupancy.occupy(item, offsets[index]);
    } else {
      order.emplace_back(-priorities[index], index);
    }
  }
  std::ranges::sort(order);
  // Whatever the effort, it may have this much.
  constexpr std::uint64_t least_steps = 1'000'000'000;
  const std::uint64_t last_step = std::max(budget.allowed(), least_steps);
  for (const auto& [ignored, index] : order) {
    if (budget.is_late() || budget.spent() > last_step) {
      return std::nullopt;
    }
    offsets[index] = occupancy.lowest_fit(part.items[index], block_bytes, budget);
    occupancy.occupy(part.items[index], offsets[index]);
  }
  return Layout(part, std::move(offsets));
}

}  // namespace tactus::optimizer
