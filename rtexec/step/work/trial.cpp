#include "rtexec/step/work/trial.hpp"

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/timing/histogram.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {
namespace {

/// It waits in the way that the loop will, since polling and blocking differ in cost.
device::Status step_as_the_loop_does(Executor& executor, const LoopDescription& loop,
                                     Nanoseconds now) {
  if (!is_enforced(loop)) {
    return executor.step();
  }
  device::Progress progress{executor.submit()};
  progress = progress.is_over() ? progress : executor.await(now + loop.trial_timeout);
  return progress.is_over() ? progress.status
                            : device::Status{"a step", "it took longer than the 'trial_timeout'"};
}

void run_steps(Executor& executor, const LoopDescription& loop, std::size_t steps) {
  executor.start();
  device::Status status;
  for (std::size_t step = 0; step < steps && status.ok(); ++step) {
    status = step_as_the_loop_does(executor, loop, monotonic_now());
    note_progress();
  }
  executor.stop();
  device::check(status);
}

}  // namespace

void warm_up(Executor& executor, const LoopDescription& loop) {
  executor.reset();
  if (may_run_trials(loop)) {
    run_steps(executor, loop, loop.warm_up_steps);
    executor.reset();
  }
}

Distribution time_steps(Executor& executor, const LoopDescription& loop, std::uint64_t steps,
                        Nanoseconds most_time) {
  constexpr std::uint64_t fewest_steps = 3;
  Histogram times;
  executor.start();
  // Not timed, since it finds the caches cold.
  device::Status status = step_as_the_loop_does(executor, loop, monotonic_now());
  note_progress();
  const Nanoseconds first = monotonic_now();
  for (std::uint64_t step = 0; step < steps && status.ok(); ++step) {
    const Nanoseconds start = monotonic_now();
    if (step >= fewest_steps && start - first > most_time) {
      break;
    }
    status = step_as_the_loop_does(executor, loop, start);
    times.add(monotonic_now() - start);
    note_progress();
  }
  executor.stop();
  device::check(status);
  return times.distribution();
}

std::uint64_t digest_outputs(Executor& executor, const LoopDescription& loop) {
  executor.reset();
  run_steps(executor, loop, 3);
  std::uint64_t all = 0;
  for (const std::size_t buffer : buffers_with(loop, Role::output)) {
    Bytes bytes(data_bytes(loop.buffers[buffer]));
    if (is_port(loop.buffers[buffer])) {
      std::copy_n(executor.host_side(buffer).begin(), bytes.size(), bytes.begin());
    } else {
      executor.read(buffer, bytes);
    }
    all = all * golden_multiplier +
          digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  executor.reset();
  return all;
}

ReferenceOutputs::ReferenceOutputs(Executor& plainest, const LoopDescription& loop)
    : loop_(loop),
      digest_(digest_outputs(plainest, loop)),
      are_steady_(digest_outputs(plainest, loop) == digest_) {}

void ReferenceOutputs::check(Executor& executor, Technique technique) const {
  if (!are_steady_ && loop_.work.enqueue && is_recorded(technique)) {
    fail("the callback's outputs vary from trial to trial, so its capture cannot be checked");
  }
  if (digest_outputs(executor, loop_) != digest_ && are_steady_) {
    fail("its outputs differ from those of copy");
  }
}

}  // namespace tactus::rtexec
