#include "optimizer/plan/planner.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "core/base/fail.hpp"
#include "core/suballoc/range_allocator.hpp"
#include "optimizer/footprint.hpp"
#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {
namespace {

using Buffers = std::vector<const trace::Allocation*>;

/// The slots of one pool. Buffers are dealt to them just as the running pool deals them, each to
/// the first unused slot of its size. So a loop's iterations fall on the same slots however many
/// there are, and nothing depends on which allocation is the Nth.
class SlotTable {
 public:
  /// Adds one run of a context. Runs lie end to end in time, so the layout serves each of them.
  void add_run(const trace::Context& context, const Buffers& buffers) {
    spacing_.alignment_bytes = std::lcm(spacing_.alignment_bytes, context.alignment_bytes);
    spacing_.staggered = spacing_.staggered || context.is_cpu;

    std::vector<std::tuple<std::uint64_t, std::size_t, bool>> events;
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      events.emplace_back(buffers[index]->made.time, index, false);
      events.emplace_back(buffers[index]->released, index, true);
    }
    std::ranges::sort(events);

    std::vector<std::size_t> slot_of(buffers.size());
    for (const auto& [time, index, is_release] : events) {
      SizeClass& slots = by_size_[buffers[index]->made.size_bytes];
      if (is_release) {
        slots.live[slot_of[index]].back().end = clock_++;
        slots.unused.insert(slot_of[index]);
      } else {
        slot_of[index] = slots.take();
        slots.live[slot_of[index]].push_back({.start = clock_++});
      }
    }
  }

  void leave_to_driver(std::uint64_t size_bytes) {
    unpooled_sizes_.insert(size_bytes);
  }

  void lay_out(PoolPlan& pool) const {
    std::vector<Item> items;
    for (const auto& [size, slots] : by_size_) {
      if (unpooled_sizes_.contains(size)) {
        continue;
      }
      if (size == 0 || size > largest_block_bytes) {
        fail("the trace holds a buffer of {} bytes, which no pool can serve", size);
      }
      for (const std::vector<Interval>& live : slots.live) {
        pool.buffers += live.size();
        items.push_back({spacing_.footprint(size), live});
        pool.slots.push_back({.size_bytes = size});
      }
    }
    const Packing packing = pack(items);
    const std::string fault = find_fault(items, packing);
    if (!fault.empty()) {
      fail("the planner's layout failed its check, which is a bug in Tactus: {}", fault);
    }
    for (std::size_t index = 0; index < items.size(); ++index) {
      pool.slots[index].offset_bytes = packing.offsets[index];
    }
    pool.pool_bytes = packing.height;
    pool.lower_bound_bytes = lower_bound(items);
    pool.unpooled_sizes.assign(unpooled_sizes_.begin(), unpooled_sizes_.end());
  }

 private:
  struct SizeClass {
    std::vector<std::vector<Interval>> live;
    std::set<std::size_t> unused;

    std::size_t take() {
      if (unused.empty()) {
        live.emplace_back();
        return live.size() - 1;
      }
      return unused.extract(unused.begin()).value();
    }
  };

  std::map<std::uint64_t, SizeClass> by_size_;
  Spacing spacing_;
  std::set<std::uint64_t> unpooled_sizes_;
  std::uint64_t clock_ = 0;
};

/// The buffers that a pool could serve, by context, in the order of each context's first.
std::vector<Buffers> poolable_buffers(const trace::Process& process) {
  std::vector<Buffers> groups;
  std::map<std::uint32_t, std::size_t> group_of;
  for (const trace::Allocation& allocation : process.allocations) {
    const trace::AllocationRecord& made = allocation.made;
    if (made.kind != trace::MemoryKind::buffer || made.storage != trace::Storage::device ||
        process.contexts[made.context].devices != 1) {
      continue;
    }
    const auto [group, is_new] = group_of.try_emplace(made.context, groups.size());
    if (is_new) {
      groups.emplace_back();
    }
    groups[group->second].push_back(&allocation);
  }
  return groups;
}

/// The buffers that had images made over them, directly or through a sub-buffer.
std::set<const trace::Allocation*> buffers_under_images(const trace::Process& process) {
  std::set<const trace::Allocation*> found;
  for (const trace::Allocation& allocation : process.allocations) {
    std::uint64_t below =
        allocation.made.kind == trace::MemoryKind::image ? allocation.made.parent : 0;
    for (; below != 0; below = process.allocations[below - 1].made.parent) {
      found.insert(&process.allocations[below - 1]);
    }
  }
  return found;
}

}  // namespace

Plan make_plan(std::span<const trace::Trace> traces) {
  std::map<std::pair<std::string, std::uint32_t>, SlotTable> tables;
  for (const trace::Trace& trace : traces) {
    for (const trace::Process& process : trace.processes) {
      const std::string program = Path(process.program).filename();
      const auto under_images = buffers_under_images(process);
      std::uint32_t ordinal = 0;
      for (const Buffers& buffers : poolable_buffers(process)) {
        const trace::Context& context = process.contexts[buffers.front()->made.context];
        SlotTable& table = tables[{program, ordinal++}];
        table.add_run(context, buffers);
        // Only on a CPU is an image over a pooled buffer known to work.
        for (const trace::Allocation* buffer : buffers) {
          if (!context.is_cpu && under_images.contains(buffer)) {
            table.leave_to_driver(buffer->made.size_bytes);
          }
        }
      }
    }
  }
  Plan plan;
  for (const auto& [key, table] : tables) {
    plan.pools.push_back({.program = key.first, .context = key.second});
    table.lay_out(plan.pools.back());
  }
  return plan;
}

}  // namespace tactus::optimizer
