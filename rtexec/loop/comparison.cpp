#include "tactus/comparison.hpp"

#include "core/base/fail.hpp"
#include "rtexec/loop/choose_technique.hpp"
#include "rtexec/loop/shortage.hpp"
#include "rtexec/loop/techniques.hpp"
#include "rtexec/loop/users_state.hpp"
#include "rtexec/step/timing/floors.hpp"
#include "rtexec/step/timing/real_time.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/trial.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "tactus/loop.hpp"

namespace tactus::rtexec {
namespace {

TechniqueComparison time_techniques(const LoopDescription& loop, std::uint64_t steps,
                                    Nanoseconds most_time) {
  const auto device = std::move(open_devices(loop).front());
  Techniques techniques(*device, loop);
  // Before the real-time settings, under which the host could keep a CPU device from running.
  Coherence coherence;
  try {
    const Trial trial(name_of(Technique::resident));
    coherence = techniques.coherence();
  } catch (const Error& error) {
    coherence.obstacle = error.what();
  }
  const RealTimeScope real_time(loop.real_time, Nanoseconds::zero());
  TechniqueComparison comparison{.refusals = real_time.refusals()};
  std::uint64_t plain_outputs = 0;
  std::optional<Distribution> best;
  for (const Technique technique : techniques.candidates()) {
    ComparedTechnique& row = comparison.techniques.emplace_back(ComparedTechnique{technique});
    try {
      const Trial trial(name_of(technique));
      const std::unique_ptr<Executor> executor = techniques.make(technique);
      // First, while a binary's own variables are as they were loaded.
      const std::uint64_t outputs = digest_outputs(*executor, loop);
      warm_up(*executor, loop);
      plain_outputs = technique == Technique::copy ? outputs : plain_outputs;
      row.has_same_outputs = outputs == plain_outputs;
      row.latency = time_steps(*executor, loop, steps, most_time);
    } catch (const Error& error) {
      if (technique == Technique::copy) {
        throw;
      }
      row.obstacle = error.what();
      continue;
    }
    if (!best || row.latency.p99 < best->p99) {
      best = row.latency;
      comparison.lowest_tail = technique;
    }
  }
  if (coherence.obstacle.empty()) {
    comparison.bus_floor = measure_bus_floor(*device, coherence.polls_per_second, steps, most_time);
  }
  comparison.host_noise = measure_host_noise(best.value_or(Distribution{}).p50, steps, most_time);
  return comparison;
}

TechniqueComparison compare(const LoopDescription& loop, std::uint64_t steps,
                            Nanoseconds most_time) {
  check_description(loop);
  if (loop.devices.size() != 1) {
    fail("techniques are compared on one device; name it with -d");
  }
  if (!may_run_trials(loop)) {
    fail(
        "comparing would advance the work's own state; give it a 'reset', or turn 'has_own_state' "
        "off");
  }
  const LoopDescription own = with_users_state(loop);
  const auto comparison = run_trials({&own, 1}, [own, steps, most_time] {
    return std::make_shared<TechniqueComparison>(time_techniques(own, steps, most_time));
  });
  restore_users_state(own);
  return *comparison;
}

}  // namespace
}  // namespace tactus::rtexec

tactus::TechniqueComparison tactus::compare_techniques(const LoopDescription& loop,
                                                       std::uint64_t steps, Nanoseconds most_time) {
  return rtexec::naming_shortage([&] { return rtexec::compare(loop, steps, most_time); });
}
