#include "rtexec/step/timing/floors.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/fail.hpp"
#include "rtexec/step/timing/histogram.hpp"
#include "rtexec/step/watchdog.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// The two words are a cache line of the device apart.
constexpr std::size_t answer_word = 16;
constexpr std::uint64_t last_call = UINT64_MAX;
constexpr const char* source = R"(
__kernel void answer(volatile __global ulong* words, ulong polls, uint offset) {
  words += offset;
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

Distribution time_trips(const MailboxMemory& memory, device::Kernel& kernel, device::Queue& queue,
                        std::uint64_t trips, Nanoseconds most_time) {
  const std::span<std::uint64_t> words = memory.words();
  const std::uint32_t offset = memory.offset();
  std::ranges::fill(words, 0);
  device::check(kernel.set_value(2, std::as_bytes(std::span(&offset, 1))));
  device::check(queue.launch(kernel, {}));
  device::check(queue.flush());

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
    note_progress();
  }
  call.store(last_call);
  device::check(queue.finish());
  if (!answers) {
    fail("the kernel that measures the bus stopped answering");
  }
  return times.distribution();
}

std::unique_ptr<device::Kernel> answering_kernel(device::Device& device, double polls_per_second,
                                                 const MailboxMemory& memory) {
  auto kernel = device.compile(source, "")->kernel("answer");
  const auto polls = static_cast<std::uint64_t>(2 * polls_per_second);
  kernel->set_buffer(0, memory.buffer());
  device::check(kernel->set_value(1, std::as_bytes(std::span(&polls, 1))));
  return kernel;
}

void move_by_trips(MailboxMemory& memory, device::Kernel& kernel, device::Queue& queue) {
  memory.move_to_nearest([&] { return time_trips(memory, kernel, queue, 300, 2ms).p50; });
}

}  // namespace

void move_to_nearest_page(device::Device& device, double polls_per_second, MailboxMemory& memory) {
  const auto kernel = answering_kernel(device, polls_per_second, memory);
  move_by_trips(memory, *kernel, *device.make_queue());
}

// It takes the nearest page, as a resident kernel does, so that the two compare fairly.
Distribution measure_bus_floor(device::Device& device, double polls_per_second, std::uint64_t trips,
                               Nanoseconds most_time) {
  MailboxMemory memory(device, fewest_timed_words);
  const auto kernel = answering_kernel(device, polls_per_second, memory);
  const auto queue = device.make_queue();
  move_by_trips(memory, *kernel, *queue);
  return time_trips(memory, *kernel, *queue, trips, most_time);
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
    note_progress();
  }
  return times.distribution();
}

}  // namespace tactus::rtexec
