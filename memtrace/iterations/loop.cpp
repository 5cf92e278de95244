#include "memtrace/iterations/loop.hpp"

#include <map>

#include "memtrace/iterations/inference.hpp"
#include "memtrace/iterations/median.hpp"

namespace tactus::memtrace {
namespace {

using RangeList = std::vector<const trace::RangeRecord*>;

/// Without those that lie within another of the same thread, as a recursive function's do.
RangeList outermost_ranges(RangeList ranges) {
  std::ranges::sort(ranges, {}, &trace::RangeRecord::start_time);
  std::map<std::uint32_t, std::uint64_t> end_by_thread;
  std::erase_if(ranges, [&](const trace::RangeRecord* range) {
    std::uint64_t& end = end_by_thread[range->thread];
    const bool is_within = range->time <= end;
    end = std::max(end, range->time);
    return is_within;
  });
  return ranges;
}

/// Counts commands in spans of time.
class CommandCounter {
 public:
  explicit CommandCounter(const Calls& calls) : calls_(calls) {
    before_.push_back(0);
    for (const DriverCall& call : calls.all) {
      before_.push_back(before_.back() + (call.is_command() ? 1 : 0));
    }
  }

  std::uint64_t between(std::uint64_t start_time, std::uint64_t end_time) const {
    return before_[calls_.first_from(end_time)] - before_[calls_.first_from(start_time)];
  }

 private:
  const Calls& calls_;
  std::vector<std::uint32_t> before_;
};

/// The time that they take together, or 0 unless they can be the program's iterations.
std::uint64_t time_as_iterations(const RangeList& ranges, const CommandCounter& commands,
                                 std::uint64_t from_time) {
  constexpr std::size_t least_ranges = 3;
  std::uint64_t within = 0;
  std::uint64_t time_ns = 0;
  for (const trace::RangeRecord* const range : ranges) {
    within += commands.between(range->start_time, range->time);
    time_ns += range->time - range->start_time;
  }
  const std::uint64_t meanwhile = commands.between(ranges.front()->start_time, ranges.back()->time);
  const bool marks_the_loop = ranges.size() >= least_ranges && !ranges.front()->has_domain &&
                              2 * within > meanwhile &&
                              10 * within >= commands.between(from_time, trace::never);
  return marks_the_loop ? time_ns : 0;
}

Loop loop_of_ranges(const RangeList& ranges, const Calls& calls, const CommandCounter& commands) {
  std::vector<bool> has_commands(calls.threads.size());
  for (const DriverCall& call : calls.all) {
    has_commands[call.thread] = has_commands[call.thread] || call.is_command();
  }
  Loop loop{.waits = true};
  std::vector<std::uint64_t> sizes;
  for (const trace::RangeRecord* const range : ranges) {
    // A thread that only marks them has others do the work.
    std::optional<std::uint16_t> thread = calls.place_of_thread(range->thread);
    thread = thread && has_commands[*thread] ? thread : std::nullopt;
    loop.iterations.push_back({0, range->start_time, range->time, thread});
    sizes.push_back(commands.between(range->start_time, range->time));
  }
  loop.steps_per_iteration = median_of(sizes);
  return loop;
}

std::optional<Loop> marked_loop(const trace::Process& process, const Calls& calls,
                                const std::string& wanted, std::uint64_t from_time) {
  std::map<std::uint32_t, RangeList> by_name;
  for (const trace::RangeRecord& range : calls.ranges) {
    if (range.start_time >= from_time &&
        (wanted.empty() || process.texts[range.name_text] == wanted)) {
      by_name[range.name_text].push_back(&range);
    }
  }
  if (by_name.empty()) {
    return std::nullopt;
  }
  const CommandCounter commands(calls);
  const RangeList* chosen = nullptr;
  std::uint64_t longest_ns = 0;
  for (auto& [name, ranges] : by_name) {
    ranges = outermost_ranges(std::move(ranges));
    const std::uint64_t time_ns =
        wanted.empty() ? time_as_iterations(ranges, commands, from_time) : 1;
    chosen = time_ns > longest_ns ? &ranges : chosen;
    longest_ns = std::max(longest_ns, time_ns);
  }
  if (chosen == nullptr) {
    return std::nullopt;
  }
  Loop loop = loop_of_ranges(*chosen, calls, commands);
  const std::string& name = process.texts[chosen->front()->name_text];
  loop.range = name.empty() ? "(no name)" : name;
  return loop;
}

CallList calls_from(const Calls& calls, std::uint64_t time, std::optional<std::uint16_t> thread) {
  CallList some;
  for (std::size_t place = calls.first_from(time); place < calls.all.size(); ++place) {
    if (!thread || calls.all[place].thread == *thread) {
      some.push_back(calls.all[place]);
    }
  }
  return some;
}

// A pool of threads may take turns at one loop, or each thread may have a loop of its own.
std::optional<Loop> inferred_loop(const Calls& calls, std::uint64_t from_time) {
  std::vector<std::size_t> operations(calls.threads.size());
  for (std::size_t place = calls.first_from(from_time); place < calls.all.size(); ++place) {
    operations[calls.all[place].thread] += calls.all[place].is_operation() ? 1 : 0;
  }
  const auto working = std::ranges::count_if(operations, [](std::size_t n) { return n > 0; });
  std::optional<Loop> together;
  if (working != 1 || calls.threads.size() == 1) {
    together = from_time == 0 ? infer_loop(calls.all)
                              : infer_loop(calls_from(calls, from_time, std::nullopt));
    if (working <= 1 || (together && together->likeness >= 0.95)) {
      return together;
    }
  }
  const auto busiest =
      static_cast<std::uint16_t>(std::ranges::max_element(operations) - operations.begin());
  std::optional<Loop> alone = infer_loop(calls_from(calls, from_time, busiest));
  if (!alone || (together && together->likeness >= alone->likeness)) {
    return together;
  }
  for (Iteration& iteration : alone->iterations) {
    iteration.thread = busiest;
  }
  return alone;
}

}  // namespace

std::uint64_t Loop::period_ns() const {
  std::vector<std::uint64_t> periods;
  for (const std::size_t index : spread_sample(iterations.size() - 1, 100'001)) {
    const std::uint64_t next = iterations[index + 1].start_time;
    periods.push_back(next - std::min(next, iterations[index].start_time));
  }
  return median_of(std::move(periods));
}

std::optional<Loop> find_loop(const trace::Process& process, const Calls& calls,
                              const std::string& range) {
  const trace::CutRecord cut = process.cut ? process.cut->record : trace::CutRecord{};
  std::optional<Loop> loop = marked_loop(process, calls, range, cut.end_time);
  if (!loop && range.empty()) {
    loop = inferred_loop(calls, cut.end_time);
  }
  if (loop) {
    std::uint64_t index = cut.iterations;
    for (Iteration& iteration : loop->iterations) {
      iteration.index = index++;
    }
  }
  return loop;
}

}  // namespace tactus::memtrace
