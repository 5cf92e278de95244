#include "memtrace/iterations/marked_loops.hpp"

#include <map>

#include "memtrace/iterations/median.hpp"

namespace tactus::memtrace {
namespace {

constexpr std::size_t least_ranges = 3;

using RangeList = std::vector<const trace::RangeRecord*>;

/// In order, and without those that are nested in another, as a recursive function's are.
RangeList outermost_ranges(RangeList ranges) {
  std::ranges::sort(ranges, {}, &trace::RangeRecord::start_time);
  std::map<std::uint32_t, std::uint64_t> end_by_thread;
  std::erase_if(ranges, [&](const trace::RangeRecord* range) {
    std::uint64_t& end = end_by_thread[range->thread];
    const bool is_nested = range->time <= end && range->may_overlap == 0;
    end = std::max(end, range->time);
    return is_nested;
  });
  return ranges;
}

/// Counts the calls of one sort in spans of time.
class CallCounter {
 public:
  CallCounter(const Calls& calls, auto counts) : calls_(calls) {
    before_.reserve(calls.all.size() + 1);
    before_.push_back(0);
    for (const DriverCall& call : calls.all) {
      before_.push_back(before_.back() + (counts(call) ? 1 : 0));
    }
  }

  std::uint64_t between(std::uint64_t start_time, std::uint64_t end_time) const {
    return before_[calls_.first_from(end_time)] - before_[calls_.first_from(start_time)];
  }

 private:
  const Calls& calls_;
  std::vector<std::uint32_t> before_;
};

class MarkedLoopSearch {
 public:
  MarkedLoopSearch(const trace::Process& process, const Calls& calls)
      : process_(process),
        calls_(calls),
        commands_(calls, [](const DriverCall& call) { return call.is_command(); }),
        waits_(calls, [](const DriverCall& call) { return call.waits; }),
        command_times_(calls.threads.size()) {
    for (const DriverCall& call : calls.all) {
      if (call.is_command()) {
        command_times_[call.thread].push_back(call.time);
      }
    }
  }

  /// How many commands they hold, if they are one thread's and hold most of its own. Otherwise 0.
  std::uint64_t commands_as_a_threads_loop(const RangeList& ranges) const {
    const std::optional<std::uint16_t> thread = calls_.place_of_thread(ranges.front()->thread);
    if (!thread || ranges.size() < least_ranges || ranges.front()->has_domain != 0) {
      return 0;
    }
    const auto between = [&](std::uint64_t start_time, std::uint64_t end_time) -> std::uint64_t {
      const std::vector<std::uint64_t>& times = command_times_[*thread];
      return std::ranges::lower_bound(times, end_time) -
             std::ranges::lower_bound(times, start_time);
    };
    std::uint64_t within = 0;
    for (const trace::RangeRecord* const range : ranges) {
      if (range->thread != ranges.front()->thread) {
        return 0;
      }
      within += between(range->start_time, range->time);
    }
    return 2 * within > between(ranges.front()->start_time, trace::never) ? within : 0;
  }

  std::uint64_t commands_from(std::uint64_t time) const {
    return commands_.between(time, trace::never);
  }

  /// Ranges round the parts of a start-up have most of the commands after them.
  bool can_be_iterations(const RangeList& ranges) const {
    std::uint64_t within = 0;
    for (const trace::RangeRecord* const range : ranges) {
      within += commands_.between(range->start_time, range->time);
    }
    const std::uint64_t start_time = ranges.front()->start_time;
    return ranges.size() >= least_ranges && ranges.front()->has_domain == 0 &&
           2 * within > commands_.between(start_time, ranges.back()->time) &&
           10 * within >= commands_.between(start_time, trace::never);
  }

  Loop loop_of(const RangeList& ranges) const {
    Loop loop{.range_text = ranges.front()->name_text};
    std::vector<std::uint64_t> sizes;
    std::vector<std::uint64_t> waits;
    for (const trace::RangeRecord* const range : ranges) {
      // A thread that only marks them has others do the work.
      std::optional<std::uint16_t> thread = calls_.place_of_thread(range->thread);
      thread = thread && !command_times_[*thread].empty() ? thread : std::nullopt;
      loop.iterations.push_back({0, range->start_time, range->time, thread});
      sizes.push_back(commands_.between(range->start_time, range->time));
      waits.push_back(waits_.between(range->start_time, range->time));
    }
    loop.steps_per_iteration = median_of(sizes);
    loop.waits = median_of(waits) > 0;
    // The earliest of those that never ended is the longest.
    for (const auto& [start_time, name_text] : calls_.open_ranges) {
      if (name_text == loop.range_text && !loop.unfinished_ns) {
        loop.unfinished_ns = process_.end_time - std::min(process_.end_time, start_time);
      }
    }
    return loop;
  }

 private:
  const trace::Process& process_;
  const Calls& calls_;
  CallCounter commands_;
  CallCounter waits_;
  /// By thread.
  std::vector<std::vector<std::uint64_t>> command_times_;
};

std::uint64_t time_in(const Loop& loop) {
  std::uint64_t time_ns = 0;
  for (const Iteration& iteration : loop.iterations) {
    time_ns += iteration.latency_ns();
  }
  return time_ns;
}

/// Whether the middle one of its iterations overlaps one of the other loop's.
bool is_part_of(const Loop& loop, const Loop& other) {
  const Iteration& middle = loop.iterations[loop.iterations.size() / 2];
  return std::ranges::any_of(other.iterations, [&](const Iteration& iteration) {
    return iteration.thread == middle.thread && iteration.start_time <= middle.end_time &&
           middle.start_time <= iteration.end_time;
  });
}

}  // namespace

std::vector<Loop> marked_loops(const trace::Process& process, const Calls& calls,
                               const std::optional<std::string>& name) {
  const std::uint64_t cut_time = process.cut ? process.cut->record.end_time : 0;
  std::map<std::uint32_t, RangeList> by_name;
  for (const trace::RangeRecord& range : calls.ranges) {
    if (range.time >= cut_time && (!name || process.texts[range.name_text] == *name)) {
      by_name[range.name_text].push_back(&range);
    }
  }
  if (by_name.empty()) {
    return {};
  }
  const MarkedLoopSearch search(process, calls);
  std::multimap<std::uint64_t, Loop, std::greater<>> by_time;
  // Several threads may each mark a loop, so that no name holds most commands, though all do.
  bool is_marked = name.has_value();
  std::map<std::uint32_t, std::uint64_t> commands_by_thread;
  std::uint64_t start_time = trace::never;
  for (auto& [text, ranges] : by_name) {
    ranges = outermost_ranges(std::move(ranges));
    const bool holds_most = name || search.can_be_iterations(ranges);
    const std::uint64_t own_commands = search.commands_as_a_threads_loop(ranges);
    if (holds_most || own_commands > 0) {
      is_marked = is_marked || holds_most;
      std::uint64_t& most = commands_by_thread[ranges.front()->thread];
      most = std::max(most, own_commands);
      start_time = std::min(start_time, ranges.front()->start_time);
      Loop loop = search.loop_of(ranges);
      const std::uint64_t time_ns = time_in(loop);
      by_time.emplace(time_ns, std::move(loop));
    }
  }
  std::uint64_t marked_commands = 0;
  for (const auto& [thread, commands] : commands_by_thread) {
    marked_commands += commands;
  }
  if (!is_marked && 2 * marked_commands <= search.commands_from(start_time)) {
    return {};
  }
  std::vector<Loop> loops;
  for (auto& entry : by_time) {
    if (std::ranges::none_of(loops,
                             [&](const Loop& outer) { return is_part_of(entry.second, outer); })) {
      loops.push_back(std::move(entry.second));
    }
  }
  return loops;
}

}  // namespace tactus::memtrace
