#include "rtexec/timing/floors.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/fail.hpp"
#include "rtexec/timing/histogram.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// The two words are a cache line of the device apart.
constexpr std::size_t answer_word = 16;
constexpr std::uint64_t last_call = UINT64_MAX;
constexpr const char* source = R"(
__kernel void answer(volatile __global ulong* words, ulong polls) {
  ulong answered = 0;
  for (ulong left = polls; left > 0 && answered != ~0ul; --left) {
    const ulong call = words[0];
    if (call != answered) {
      words[16] = call;
      answered = call;
      left = polls;
    }
  }
})";

bool await_answer(std::atomic_ref<std::uint64_t> answer, std::uint64_t call, Nanoseconds start) {
  constexpr unsigned spins_between_checks = 65536;
  for (unsigned spin = 1; answer.load(std::memory_order_relaxed) != call; ++spin) {
    if (spin % spins_between_checks == 0 && monotonic_now() - start > 5s) {
      return false;
    }
  }
  return true;
}

}  // namespace

Distribution measure_bus_floor(device::Device& device, double polls_per_second, std::uint64_t trips,
                               Nanoseconds most_time) {
  const auto memory =
      device.allocate(2 * answer_word * sizeof(std::uint64_t), device::MemoryKind::shared);
  const std::span words(reinterpret_cast<std::uint64_t*>(memory->host()), 2 * answer_word);
  std::ranges::fill(words, 0);
  const auto kernel = device.compile(source, "")->kernel("answer");
  const auto queue = device.make_queue();
  const auto polls = static_cast<std::uint64_t>(2 * polls_per_second);
  kernel->set_buffer(0, *memory);
  device::check(kernel->set_value(1, std::as_bytes(std::span(&polls, 1))));
  device::check(queue->launch(*kernel, {}));
  device::check(queue->flush());

  const std::atomic_ref call(words[0]);
  const std::atomic_ref answer(words[answer_word]);
  Histogram times;
  call.store(1);
  bool answers = await_answer(answer, 1, monotonic_now());
  const Nanoseconds first = monotonic_now();
  Nanoseconds start = first;
  for (std::uint64_t trip = 0; trip < trips && answers && start - first <= most_time; ++trip) {
    start = monotonic_now();
    call.store(trip + 2, std::memory_order_relaxed);
    answers = await_answer(answer, trip + 2, start);
    times.add(monotonic_now() - start);
  }
  call.store(last_call);
  device::check(queue->finish());
  if (!answers) {
    fail("the kernel that measures the bus stopped answering");
  }
  return times.distribution();
}

Distribution measure_host_noise(Nanoseconds length, std::uint64_t spins, Nanoseconds most_time) {
  Histogram times;
  const Nanoseconds first = monotonic_now();
  Nanoseconds now = first;
  for (std::uint64_t spin = 0; spin < spins && now - first <= most_time; ++spin) {
    const Nanoseconds start = monotonic_now();
    for (now = start; now - start < length;) {
      now = monotonic_now();
    }
    times.add(now - start);
  }
  return times.distribution();
}

}  // namespace tactus::rtexec
