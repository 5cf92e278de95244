#include "optimizer/plan/interleavings.hpp"

#include <algorithm>
#include <random>

namespace tactus::optimizer {
namespace {

/// Whether another thread's request, `between` two of one thread, found that in the middle of a
/// job.
bool interrupts(const Lifetime& last, const Lifetime& between, const Lifetime& next) {
  const bool was_waiting = between.work.queue != last.work.queue &&
                           between.start_time < last.work.awaited_time &&
                           last.work.awaited_time < next.start_time;
  return was_waiting || last.end_time > next.start_time;
}

/// Threads that take turns, as an executor's workers do, cannot all be at their peaks at once.
std::set<std::uint32_t> find_concurrent_threads(const Demand& run) {
  constexpr std::size_t fewest_interruptions = 3;
  constexpr std::size_t most_requests_for_each = 20;
  struct Tally {
    std::size_t requests = 0;
    std::size_t interruptions = 0;
    std::size_t last = 0;
  };
  std::map<std::uint32_t, Tally> tallies;
  for (std::size_t index = 0; index < run.lifetimes.size(); ++index) {
    const Lifetime& life = run.lifetimes[index];
    Tally& tally = tallies[life.thread];
    const bool is_interrupted =
        tally.requests > 0 && tally.last + 1 != index &&
        interrupts(run.lifetimes[tally.last], run.lifetimes[tally.last + 1], life);
    tally.interruptions += is_interrupted ? 1 : 0;
    tally.last = index;
    ++tally.requests;
  }
  std::set<std::uint32_t> threads;
  for (const auto& [thread, tally] : tallies) {
    if (tally.interruptions >= fewest_interruptions &&
        tally.interruptions * most_requests_for_each >= tally.requests) {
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
