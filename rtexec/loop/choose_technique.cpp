#include "rtexec/loop/choose_technique.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/loop/choose_partition.hpp"
#include "rtexec/loop/techniques.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/trial.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "rtexec/techniques/scheduled/scheduled.hpp"
#include "rtexec/techniques/split/split_executor.hpp"
#include "tactus/loop.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// The median of several rounds, so that a burst of the host's noise decides nothing. Three rounds
// of a short step would fit in one burst, so they go on for a time.
Nanoseconds measure_tail(Executor& executor, const LoopDescription& loop) {
  constexpr std::uint64_t steps_in_a_round = 1000;
  constexpr std::size_t fewest_rounds = 3;
  constexpr std::size_t most_rounds = 101;
  const Nanoseconds end = monotonic_now() + 60ms;
  std::vector<Nanoseconds> tails;
  while (tails.size() < fewest_rounds || (tails.size() < most_rounds && monotonic_now() < end)) {
    tails.push_back(time_steps(executor, loop, steps_in_a_round, 25ms).p99);
  }
  std::ranges::sort(tails);
  return tails[tails.size() / 2];
}

std::string left_out_for(Technique technique, const Error& error) {
  const std::string_view why = error.what();
  return fmt::format("; not {}: {}", name_of(technique), why.substr(0, why.find(":\n")));
}

// For work that may not be run. The order is that in which trials usually end.
Choice first_that_fits(Techniques& techniques, const LoopDescription& loop) {
  const std::vector<Technique> candidates = techniques.candidates();
  std::string reason = "the first that fits";
  for (const Technique technique :
       {Technique::ahead, Technique::graph, techniques.plain_choice()}) {
    try {
      const Trial trial(name_of(technique));
      if (std::ranges::count(candidates, technique) == 0) {
        continue;
      }
      if (is_recorded(technique)) {
        check_may_capture_unasked(loop);
      }
      return {techniques.make(technique), technique, reason};
    } catch (const Error& error) {
      reason += left_out_for(technique, error);
    }
  }
  return {techniques.make(Technique::copy), Technique::copy, reason};
}

// Results must not depend on which technique wins, so one that changes them cannot win.
Choice lowest_tail(Techniques& techniques, const LoopDescription& loop) {
  const Trial plainest(name_of(Technique::copy));
  Choice best{techniques.make(Technique::copy)};
  const ReferenceOutputs reference(*best.executor, loop);
  Nanoseconds best_tail = measure_tail(*best.executor, loop);
  std::string tails = "copy " + format_duration(best_tail);
  std::string left_out;
  const std::vector<Technique> candidates = techniques.candidates();
  for (const Technique technique : std::span(candidates).subspan(1)) {
    try {
      const Trial trial(name_of(technique));
      std::unique_ptr<Executor> executor = techniques.make(technique);
      reference.check(*executor, technique);
      const Nanoseconds tail = measure_tail(*executor, loop);
      tails += fmt::format(", {} {}", name_of(technique), format_duration(tail));
      if (tail < best_tail) {
        best = {std::move(executor), technique};
        best_tail = tail;
      }
    } catch (const Error& error) {
      left_out += left_out_for(technique, error);
    }
  }
  best.reason = fmt::format("the lowest p99 of {}{}", tails, left_out);
  return best;
}

Choice make_choice(const LoopDescription& loop, const Devices& devices) {
  if (loop.technique == Technique::scheduled) {
    return make_scheduled(loop, devices);
  }
  const bool is_left_to_us = loop.technique == Technique::automatic && loop.shares.empty();
  if (devices.size() > 1 && is_left_to_us && deadline_of(loop).count() > 0) {
    return choose_partition(loop, devices, [&](device::Device& device) {
      Techniques techniques(device, loop);
      return lowest_tail(techniques, loop);
    });
  }
  if (devices.size() > 1) {
    const std::vector<double> equal(devices.size(), 1.0);
    return {make_split_executor(loop, devices, loop.shares.empty() ? equal : loop.shares),
            Technique::split, fmt::format("{} devices, each with its own context", devices.size())};
  }
  Techniques techniques(*devices.front(), loop);
  if (loop.technique == Technique::automatic) {
    return may_run_trials(loop) ? lowest_tail(techniques, loop) : first_that_fits(techniques, loop);
  }
  try {
    return {techniques.make(loop.technique), loop.technique, "as asked"};
  } catch (const Error& error) {
    fail("the loop cannot run by '{}' on {}: {}", name_of(loop.technique),
         devices.front()->info().id, error.what());
  }
}

}  // namespace

Devices open_devices(const LoopDescription& loop) {
  Devices devices;
  for (const std::string& id : loop.devices) {
    devices.push_back(runs_in_users_context(loop) ? device::adopt_device(id, loop.context)
                                                  : device::open_device(id));
    devices.back()->make_lean();
  }
  return devices;
}

Choice choose_technique(const LoopDescription& loop, const Devices& devices) {
  const Trial asked(name_of(loop.technique));
  Choice choice = make_choice(loop, devices);
  const Trial chosen(name_of(choice.technique));
  warm_up(*choice.executor, loop);
  if (!loop.binary.empty()) {
    // Only loading it again resets a binary's own variables.
    choice.executor.reset();
    choice.executor = Techniques(*devices.front(), loop).make(choice.technique);
    choice.executor->reset();
  }
  if (!may_run_trials(loop)) {
    choice.reason +=
        "; no step was tried or warmed up, since the work has state of its own and no 'reset'";
  }
  return choice;
}

}  // namespace tactus::rtexec
