#include "rtexec/loop/comparison.hpp"

#include "core/base/fail.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/loop/techniques.hpp"
#include "rtexec/loop/trial.hpp"
#include "rtexec/timing/floors.hpp"
#include "rtexec/timing/real_time.hpp"

namespace tactus::rtexec {

TechniqueComparison compare_techniques(const LoopDescription& loop, std::uint64_t steps,
                                       Nanoseconds most_time) {
  check_description(loop);
  if (loop.devices.size() != 1) {
    fail("techniques are compared on one device; name it with -d");
  }
  const auto device = device::open_device(loop.devices.front());
  Techniques techniques(*device, loop);
  const Coherence& coherence = techniques.coherence();
  const RealTimeScope real_time(loop.real_time, Nanoseconds::zero());
  TechniqueComparison comparison{.refusals = real_time.refusals()};
  std::uint64_t plain_outputs = 0;
  std::optional<Distribution> best;
  for (const Technique technique : single_techniques) {
    ComparedTechnique& row = comparison.techniques.emplace_back(ComparedTechnique{technique});
    std::unique_ptr<Executor> executor;
    try {
      executor = techniques.make(technique);
    } catch (const Error& error) {
      if (technique == Technique::copy) {
        throw;
      }
      row.obstacle = error.what();
      continue;
    }
    warm_up(*executor, loop);
    const std::uint64_t outputs = digest_outputs(*executor, loop);
    plain_outputs = technique == Technique::copy ? outputs : plain_outputs;
    row.has_same_outputs = outputs == plain_outputs;
    row.latency = time_steps(*executor, loop, steps, most_time);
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

}  // namespace tactus::rtexec
