#include "rtexec/loop/techniques.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/resident/resident_executor.hpp"

namespace tactus::rtexec {
namespace {

using device::MemoryKind;

// Above this, a copy engine moves the data faster than a kernel reads it over the bus.
constexpr std::size_t most_shared_bytes = 16 * kib;

std::size_t exchanged_bytes(const LoopDescription& loop) {
  std::size_t bytes = 0;
  for (const BufferDescription& buffer : loop.buffers) {
    bytes += is_port(buffer) ? data_bytes(buffer) : 0;
  }
  return bytes;
}

/// It waits in the way that the loop will, since polling and blocking differ in cost.
device::Status step_as_the_loop_does(Executor& executor, const LoopDescription& loop,
                                     Nanoseconds now) {
  using namespace std::chrono_literals;
  if (!is_enforced(loop)) {
    return executor.step();
  }
  device::Progress progress{executor.submit()};
  progress = progress.is_over() ? progress : executor.await(now + 30s);
  return progress.is_over() ? progress.status : device::Status{"a step", "it took over 30 s"};
}

void run_steps(Executor& executor, const LoopDescription& loop, std::size_t steps) {
  executor.start();
  device::Status status;
  for (std::size_t step = 0; step < steps && status.ok(); ++step) {
    status = step_as_the_loop_does(executor, loop, monotonic_now());
  }
  executor.stop();
  device::check(status);
}

}  // namespace

Techniques::Techniques(device::Device& device, const LoopDescription& loop)
    : device_(device), loop_(loop), program_(device.compile(loop.source, loop.build_options)) {
  kernels();
}

Kernels Techniques::kernels() {
  return checked_kernels(*program_, device_.info(), loop_);
}

const Coherence& Techniques::coherence() {
  if (!coherence_) {
    coherence_ = test_coherence(device_);
  }
  return *coherence_;
}

void Techniques::need_coherence() {
  if (!coherence().obstacle.empty()) {
    fail("no coherent shared memory: {}", coherence().obstacle);
  }
}

Technique Techniques::plain_choice() {
  const bool is_near =
      device_.info().type == device::DeviceType::cpu || exchanged_bytes(loop_) <= most_shared_bytes;
  return is_near && coherence().obstacle.empty() ? Technique::zero_copy : Technique::pinned;
}

LaunchStyle Techniques::style_of(Technique technique) {
  LaunchStyle style{.is_recorded = technique == Technique::graph, .is_watched = is_enforced(loop_)};
  const Technique transfers = style.is_recorded ? plain_choice() : technique;
  if (transfers == Technique::zero_copy) {
    need_coherence();
    style.ports = MemoryKind::shared;
  } else if (transfers == Technique::pinned) {
    style.ports = MemoryKind::pinned;
  }
  return style;
}

std::unique_ptr<Executor> Techniques::make(Technique technique) {
  if (technique == Technique::resident) {
    need_coherence();
    return make_resident_executor(device_, loop_, kernels(), coherence().polls_per_second);
  }
  return std::make_unique<LaunchExecutor>(device_, loop_, kernels(), style_of(technique));
}

void warm_up(Executor& executor, const LoopDescription& loop) {
  executor.reset();
  run_steps(executor, loop, loop.warm_up_steps);
  executor.reset();
}

Distribution time_steps(Executor& executor, const LoopDescription& loop, std::uint64_t steps,
                        Nanoseconds most_time) {
  constexpr std::uint64_t fewest_steps = 3;
  Histogram times;
  executor.start();
  // Not timed, since it may wait for a resident kernel to start.
  device::Status status = step_as_the_loop_does(executor, loop, monotonic_now());
  const Nanoseconds first = monotonic_now();
  for (std::uint64_t step = 0; step < steps && status.ok(); ++step) {
    const Nanoseconds start = monotonic_now();
    if (step >= fewest_steps && start - first > most_time) {
      break;
    }
    status = step_as_the_loop_does(executor, loop, start);
    times.add(monotonic_now() - start);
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
    const auto* const bytes = reinterpret_cast<const char*>(executor.host_side(buffer).data());
    all = all * golden_multiplier + digest({bytes, data_bytes(loop.buffers[buffer])});
  }
  executor.reset();
  return all;
}

}  // namespace tactus::rtexec
