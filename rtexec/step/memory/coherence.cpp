#include "rtexec/step/memory/coherence.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "core/base/clock.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/watchdog.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// In the handshake, word 0 is the kernel's greeting and word 1 the host's reply. Word 2 is one more
// than the number of polls that found no reply.
constexpr const char* exchange_source = R"(
__kernel void invert(__global ulong* words) {
  words[get_global_id(0)] = ~words[get_global_id(0)];
}
__kernel void handshake(volatile __global ulong* words, ulong polls) {
  words[0] = 1;
  ulong poll = 0;
  while (poll < polls && words[1] != 1) {
    ++poll;
  }
  words[2] = poll + 1;
})";

double seconds_in(Nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

/// Each test throws an Error that says what it has found wrong.
class Exchange {
 public:
  explicit Exchange(device::Device& device)
      : is_cpu_(device.info().type == device::DeviceType::cpu),
        memory_(device.allocate(word_count * sizeof(std::uint64_t), device::MemoryKind::shared)),
        words_(reinterpret_cast<std::uint64_t*>(memory_->host()), word_count),
        program_(device.compile(exchange_source, "")),
        queue_(device.make_queue()) {}

  // Several rounds, since a copy that the driver keeps may be right the first time.
  void test_between_launches() {
    constexpr std::uint64_t rounds = 8;
    use_kernel("invert");
    for (std::uint64_t first = 0; first < rounds * word_count; first += word_count) {
      std::iota(words_.begin(), words_.end(), first);
      device::check(queue_->launch(*kernel_, {.global = {word_count, 1, 1}}));
      device::check(queue_->finish());
      note_progress();
      for (std::size_t index = 0; index < word_count; ++index) {
        if (words_[index] != ~(first + index)) {
          fail("a kernel and the host do not see each other's writes");
        }
      }
    }
  }

  /// Gives the rate of polls.
  double test_while_running() {
    constexpr int attempts = 5;
    use_kernel("handshake");
    measure_poll_rate();
    for (int attempt = 0; attempt < attempts; ++attempt) {
      if (shake_hands()) {
        return polls_per_second_;
      }
    }
    fail("the host was held up, by the driver or by other work, whenever a kernel waited for it");
  }

 private:
  static constexpr std::size_t word_count = 64;

  void use_kernel(const std::string& name) {
    kernel_ = program_->kernel(name);
    kernel_->set_buffer(0, *memory_);
  }

  std::atomic_ref<std::uint64_t> word(std::size_t index) const {
    return std::atomic_ref(words_[index]);
  }

  void launch(std::uint64_t polls) {
    note_progress();
    std::ranges::fill(words_, 0);
    device::check(kernel_->set_value(1, std::as_bytes(std::span(&polls, 1))));
    queue_->watch_next();
    device::check(queue_->launch(*kernel_, {}));
    device::check(queue_->flush());
  }

  // Delays only ever lengthen a time, so the highest rate is the truest.
  void note_rate(std::uint64_t polls, Nanoseconds time) {
    polls_per_second_ = std::max(polls_per_second_, static_cast<double>(polls) / seconds_in(time));
  }

  Nanoseconds time_unanswered(std::uint64_t polls) {
    const Nanoseconds start = monotonic_now();
    launch(polls);
    device::check(queue_->finish());
    const Nanoseconds time = monotonic_now() - start;
    if (words_[2] != polls + 1) {
      fail("the driver cuts a kernel's loops short");
    }
    note_rate(polls, time);
    return time;
  }

  // A time is that of the polls, and not of a delay, only if it grows with their number.
  void measure_poll_rate() {
    constexpr Nanoseconds long_enough = 4ms;
    constexpr Nanoseconds longest = 250ms;
    // On a CPU it starts above the 65,535 iterations at which llvmpipe ends any loop.
    std::uint64_t polls = is_cpu_ ? 1 << 17 : 64;
    // A driver may compile at the first launch.
    time_unanswered(polls);
    for (Nanoseconds last = time_unanswered(polls);;) {
      polls *= 4;
      Nanoseconds time = time_unanswered(polls);
      for (int repeat = 0; repeat < 2 && time >= long_enough; ++repeat) {
        time = std::min(time, time_unanswered(polls));
      }
      const bool has_grown = time >= 2 * last && time <= 8 * last;
      if (time >= longest || (time >= long_enough && has_grown)) {
        return;
      }
      last = time;
    }
  }

  /// The kernel polls for about a second. That it finds no reply shows something only if it did
  /// poll for long, and the host was looking all the while; otherwise this gives false.
  bool shake_hands() {
    constexpr Nanoseconds between_questions = 10ms;
    constexpr Nanoseconds longest_spin = 30s;
    const auto polls = static_cast<std::uint64_t>(polls_per_second_) + 1;
    const Nanoseconds start = monotonic_now();
    Nanoseconds last_look = start;
    Nanoseconds last_question = start;
    Nanoseconds longest_absence{0};
    launch(polls);
    for (bool has_ended = false; !has_ended; std::this_thread::yield()) {
      has_ended = word(2).load() != 0;
      if (word(0).load() == 1) {
        word(1).store(1);
      }
      const Nanoseconds now = monotonic_now();
      longest_absence = std::max(longest_absence, now - last_look);
      last_look = now;
      // Seldom, since a call to the driver might itself bring the memory up to date.
      if (now - last_question > between_questions) {
        last_question = now;
        has_ended = has_ended || now - start > longest_spin || queue_->await(now).is_over();
      }
    }
    device::check(queue_->finish());
    if (words_[2] != 0 && words_[2] <= polls) {
      return true;
    }
    const Nanoseconds time = last_look - start;
    note_rate(polls, time);
    if (time > 500ms && longest_absence < time / 8) {
      fail("a running kernel and the host do not see each other's writes");
    }
    return false;
  }

  bool is_cpu_;
  std::unique_ptr<device::Buffer> memory_;
  std::span<std::uint64_t> words_;
  std::unique_ptr<device::Program> program_;
  std::unique_ptr<device::Kernel> kernel_;
  std::unique_ptr<device::Queue> queue_;
  double polls_per_second_ = 0;
};

}  // namespace

std::string obstacle_to_sharing(device::Device& device) {
  try {
    Exchange(device).test_between_launches();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

Coherence test_coherence(device::Device& device) {
  try {
    Exchange exchange(device);
    exchange.test_between_launches();
    return {"", exchange.test_while_running()};
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace tactus::rtexec
