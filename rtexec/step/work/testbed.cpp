#include "rtexec/step/work/testbed.hpp"

#include <algorithm>

#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_kernels.hpp"

namespace tactus::rtexec {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double seconds_since(Nanoseconds start) {
  return std::chrono::duration<double>(monotonic_now() - start).count();
}

double time_launches(device::Queue& queue, device::Kernel& kernel, const device::Range& range) {
  constexpr double batch_seconds = 4e-3;
  constexpr double most_launches = 200;
  constexpr std::size_t batches = 5;
  const auto time_batch = [&](int launches) {
    note_progress();
    const Nanoseconds start = monotonic_now();
    for (int launch = 0; launch < launches; ++launch) {
      device::check(queue.launch(kernel, range));
    }
    device::check(queue.finish());
    return seconds_since(start) / launches;
  };
  // The first launch of a range may compile.
  time_batch(1);
  const auto launches =
      static_cast<int>(std::clamp(batch_seconds / time_batch(1), 1.0, most_launches));
  std::vector<double> times(batches);
  std::ranges::generate(times, [&] { return time_batch(launches); });
  return median_of(times);
}

Testbed::Testbed(device::Device& device, const LoopDescription& loop)
    : loop_(loop),
      kernels_(kernels_of(*compile_checked(device, loop), loop)),
      workspace_(device, loop, device::MemoryKind::device) {
  for (std::size_t index = 0; index < kernels_.size(); ++index) {
    workspace_.bind(*kernels_[index], loop.kernels[index]);
  }
  std::vector<Bytes> contents;
  reset_contents(loop, contents);
  workspace_.upload(contents);
  time_step();
}

std::vector<double> Testbed::time_step() {
  std::vector<double> times;
  for (std::size_t index = 0; index < kernels_.size(); ++index) {
    const Nanoseconds start = monotonic_now();
    device::check(workspace_.queue().launch(*kernels_[index], range_of(loop_.kernels[index])));
    device::check(workspace_.queue().finish());
    times.push_back(seconds_since(start));
    note_progress();
  }
  return times;
}

}  // namespace tactus::rtexec
