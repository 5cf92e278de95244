#include "memtrace/iterations/loop.hpp"

#include <utility>

#include "memtrace/iterations/inference.hpp"
#include "memtrace/iterations/marked_loops.hpp"
#include "memtrace/iterations/median.hpp"

namespace tactus::memtrace {
namespace {

/// Of the calls that returned from the first time up to the second, in one thread or in all.
std::optional<Loop> infer_among(const Calls& calls, std::uint64_t from_time, std::uint64_t to_time,
                                std::optional<std::uint16_t> thread) {
  if (from_time == 0 && to_time == trace::never && !thread && calls.ranges.empty()) {
    return infer_loop(calls.all);
  }
  CallList some;
  for (std::size_t place = calls.first_from(from_time);
       place < calls.all.size() && calls.all[place].time < to_time; ++place) {
    const DriverCall& call = calls.all[place];
    if ((!thread || call.thread == *thread) && call.kind != DriverCall::Kind::range_end) {
      some.push_back(call);
    }
  }
  std::optional<Loop> loop = infer_loop(some);
  if (loop) {
    std::ranges::for_each(loop->iterations, [&](Iteration& each) { each.thread = thread; });
  }
  return loop;
}

/// Those that have operations from that time on, the one with most first.
std::vector<std::uint16_t> working_threads(const Calls& calls, std::uint64_t from_time) {
  std::vector<std::size_t> operations(calls.threads.size());
  std::vector<std::uint16_t> threads;
  for (std::size_t place = calls.first_from(from_time); place < calls.all.size(); ++place) {
    const DriverCall& call = calls.all[place];
    if (call.is_operation() && operations[call.thread]++ == 0) {
      threads.push_back(call.thread);
    }
  }
  std::ranges::stable_sort(threads, std::greater{},
                           [&](std::uint16_t thread) { return operations[thread]; });
  return threads;
}

// A pool of threads may take turns at one loop, or each thread may have a loop of its own.
std::optional<Loop> inferred_loop(const Calls& calls, std::uint64_t from_time) {
  const std::vector<std::uint16_t> working = working_threads(calls, from_time);
  std::optional<Loop> together;
  if (working.size() != 1 || calls.threads.size() == 1) {
    together = infer_among(calls, from_time, trace::never, std::nullopt);
    if (working.size() <= 1 || (together && together->likeness >= 0.95)) {
      return together;
    }
  }
  std::optional<Loop> alone = infer_among(calls, from_time, trace::never, working.front());
  return !alone || (together && together->likeness >= alone->likeness) ? together : alone;
}

/// After a cut, the loop stays that of the thread whose iterations were counted before it.
std::optional<Loop> continued_loop(const trace::Process& process, const Calls& calls) {
  if (!process.cut || process.cut->iterations.empty()) {
    return std::nullopt;
  }
  const std::uint32_t id = process.cut->iterations.back().thread;
  const std::optional<std::uint16_t> thread = id != 0 ? calls.place_of_thread(id) : std::nullopt;
  return thread ? infer_among(calls, process.cut->record.end_time, trace::never, thread)
                : std::nullopt;
}

/// A process that was cut short may have been in an iteration that it never finished.
void note_unfinished(const trace::Process& process, const Calls& calls, Loop& loop) {
  const Iteration& last = loop.iterations.back();
  for (std::size_t place = calls.first_from(last.end_time + 1);
       process.is_cut_short() && place < calls.all.size(); ++place) {
    const DriverCall& call = calls.all[place];
    if (call.is_command() && (!last.thread || call.thread == *last.thread)) {
      // If it has waited since, it had left the loop.
      const bool has_waited = std::any_of(
          calls.all.begin() + static_cast<std::ptrdiff_t>(place), calls.all.end(),
          [&](const DriverCall& later) { return later.waits && later.thread == call.thread; });
      const bool is_short = calls.all.size() - place <= 4 * loop.steps_per_iteration + 8;
      if (is_short || !has_waited) {
        loop.unfinished_ns = process.end_time - call.start_time();
      }
      return;
    }
  }
}

/// A start-up often has a loop of copies, which is no loop of the program's work.
bool does_work(const std::optional<Loop>& loop) {
  constexpr std::size_t least_iterations = 10;
  return loop && loop->launches && loop->waits && loop->iterations.size() >= least_iterations;
}

/// Those before and after the first of `loops`, and those of other threads.
void add_other_inferred_loops(const Calls& calls, std::uint64_t from_time,
                              std::vector<Loop>& loops) {
  constexpr std::size_t most_loops = 8;
  const std::optional<std::uint16_t> thread = loops.front().iterations.front().thread;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> spans{
      {from_time, loops.front().iterations.front().start_time},
      {loops.front().iterations.back().end_time + 1, trace::never}};
  for (std::size_t index = 0; index < spans.size() && loops.size() < most_loops; ++index) {
    const auto [from, to] = spans[index];
    if (std::optional<Loop> loop = infer_among(calls, from, to, thread); loop && does_work(loop)) {
      spans.emplace_back(from, loop->iterations.front().start_time);
      spans.emplace_back(loop->iterations.back().end_time + 1, to);
      loops.push_back(*std::move(loop));
    }
  }
  if (!thread) {
    return;
  }
  std::vector<std::uint16_t> others = working_threads(calls, from_time);
  std::erase(others, *thread);
  others.resize(std::min(others.size(), most_loops));
  for (const std::uint16_t other : others) {
    if (std::optional<Loop> loop = infer_among(calls, from_time, trace::never, other);
        loop && does_work(loop)) {
      loops.push_back(*std::move(loop));
    }
  }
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

std::vector<Loop> find_loops(const trace::Process& process, const Calls& calls,
                             const std::string& range) {
  const trace::CutRecord cut = process.cut ? process.cut->record : trace::CutRecord{};
  // Iterations go on being counted as they were before a cut.
  std::optional<std::string> name = range.empty() ? std::nullopt : std::optional(range);
  if (cut.range_text != 0 && !name) {
    name = process.texts[cut.range_text];
  }
  const bool stays_inferred = cut.range_text == 0 && cut.iterations > 0;
  std::vector<Loop> loops = marked_loops(process, calls, name);
  if (name && range.empty() && !loops.empty()) {
    for (Loop& other : marked_loops(process, calls, std::nullopt)) {
      if (other.range_text != cut.range_text) {
        loops.push_back(std::move(other));
      }
    }
  }
  if (!name && (loops.empty() || stays_inferred)) {
    std::vector<Loop> marked = std::exchange(loops, {});
    std::optional<Loop> loop = continued_loop(process, calls);
    loop = loop ? std::move(loop) : inferred_loop(calls, cut.end_time);
    if (loop) {
      note_unfinished(process, calls, *loop);
      loops.push_back(*std::move(loop));
      add_other_inferred_loops(calls, cut.end_time, loops);
      std::ranges::move(marked, std::back_inserter(loops));
    }
  }
  for (Loop& loop : loops) {
    std::uint64_t index = &loop == loops.data() ? cut.iterations : 0;
    for (Iteration& iteration : loop.iterations) {
      iteration.index = index++;
    }
  }
  return loops;
}

}  // namespace tactus::memtrace
