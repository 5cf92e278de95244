#include "optimizer/plan/interleavings.hpp"

#include <algorithm>
#include <random>

namespace tactus::optimizer {
namespace {

/// What a thread held as it made one request.
struct Step {
  std::size_t request = 0;
  std::uint64_t held_bytes = 0;
};

std::map<std::uint32_t, std::vector<Step>> find_steps(const Demand& run) {
  std::map<std::uint32_t, std::vector<Step>> steps;
  std::map<std::uint32_t, std::uint64_t> held_bytes;
  const auto take = [&](std::size_t index) {
    const Lifetime& life = run.lifetimes[index];
    // What is never released is no part of a job.
    if (life.end_time != trace::never) {
      steps[life.thread].push_back({index, held_bytes[life.thread]});
      held_bytes[life.thread] += life.size_bytes;
    }
  };
  const auto release = [&](std::size_t index) {
    const Lifetime& life = run.lifetimes[index];
    held_bytes[life.thread] -= life.end_time != trace::never ? life.size_bytes : 0;
  };
  walk(run, as_traced, take, release);
  return steps;
}

/// Threads that take turns, as an executor's workers do, cannot all be at their peaks at once. One
/// that runs beside others has their requests come while it is in the middle of a job.
bool runs_beside_others(const Demand& run, std::span<const Step> steps) {
  constexpr std::size_t fewest_interruptions = 3;
  constexpr std::size_t most_requests_for_each = 50;
  // Its first requests may be for what it keeps from one job to the next.
  steps = steps.subspan(steps.size() / 4);
  const std::uint64_t least_bytes = std::ranges::min(steps, {}, &Step::held_bytes).held_bytes;
  std::uint64_t most_bytes = 0;
  for (const Step& step : steps) {
    most_bytes = std::max(most_bytes, step.held_bytes + run.lifetimes[step.request].size_bytes);
  }
  std::size_t interruptions = 0;
  for (std::size_t place = 1; place < steps.size(); ++place) {
    const Lifetime& last = run.lifetimes[steps[place - 1].request];
    const Lifetime& between = run.lifetimes[steps[place - 1].request + 1];
    const bool holds_much = 4 * (steps[place].held_bytes - least_bytes) >= most_bytes - least_bytes;
    const bool was_waiting =
        between.work.queue != last.work.queue && between.start_time < last.work.awaited_time &&
        last.work.awaited_time < run.lifetimes[steps[place].request].start_time;
    interruptions += between.thread != last.thread && (holds_much || was_waiting) ? 1 : 0;
  }
  return interruptions >= fewest_interruptions &&
         interruptions * most_requests_for_each >= steps.size();
}

std::set<std::uint32_t> find_concurrent_threads(const Demand& run) {
  std::set<std::uint32_t> threads;
  for (const auto& [thread, steps] : find_steps(run)) {
    if (runs_beside_others(run, steps)) {
      threads.insert(thread);
    }
  }
  return threads;
}

/// Spreads a thread's requests and releases at random over its time, in their order, and delays
/// them all. A thread may be held up anywhere, however briefly the trace shows it there.
void retime(std::vector<Lifetime>& lifetimes, std::uint32_t thread, std::mt19937_64& random) {
  std::map<std::uint64_t, std::vector<std::uint64_t*>> events;
  for (Lifetime& life : lifetimes) {
    for (std::uint64_t* time : {&life.start_time, &life.end_time, &life.latest_end_time}) {
      if (life.thread == thread && *time != trace::never) {
        events[*time].push_back(time);
      }
    }
  }
  const std::uint64_t span = events.rbegin()->first - events.begin()->first;
  const std::uint64_t longest_step = 2 * span / events.size() + 1;
  // Far enough for any two parts of an iteration to meet, and not for the program's phases to mix.
  std::uint64_t now = events.begin()->first + random() % (span / 8 + 1);
  for (const auto& [traced_time, times] : events) {
    now += 1 + random() % longest_step;
    for (std::uint64_t* const time : times) {
      *time = now;
    }
  }
}

Demand interleave(Demand run, const std::set<std::uint32_t>& threads, std::mt19937_64& random) {
  for (const std::uint32_t thread : threads) {
    retime(run.lifetimes, thread, random);
  }
  std::ranges::stable_sort(run.lifetimes, {}, &Lifetime::start_time);
  return run;
}

}  // namespace

void add_interleavings(PoolDemand& demand) {
  constexpr std::size_t most_interleavings = 32;
  // A long trace has many interleavings of its own.
  constexpr std::size_t most_requests_added = 50'000;
  std::mt19937_64 random(demand.runs.size());
  const std::size_t traced_runs = demand.runs.size();
  for (std::size_t run = 0; run < traced_runs; ++run) {
    const std::set<std::uint32_t> threads = find_concurrent_threads(demand.runs[run]);
    if (threads.empty()) {
      continue;
    }
    const std::size_t requests = traced_runs * demand.runs[run].lifetimes.size();
    const std::size_t count = std::min(most_interleavings, most_requests_added / requests + 1);
    for (std::size_t added = 0; added < count; ++added) {
      demand.runs.push_back(interleave(demand.runs[run], threads, random));
    }
  }
}

}  // namespace tactus::optimizer
