#include "rtexec/memory/coherence.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "core/base/clock.hpp"
#include "tactus/error.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// Word 0 is the kernel's greeting, word 1 the host's reply and word 2 the kernel's receipt.
constexpr const char* handshake_source = R"(
__kernel void handshake(volatile __global ulong* words, ulong polls) {
  words[0] = 1;
  for (ulong poll = 0; poll < polls; ++poll) {
    if (words[1] == 1) {
      words[2] = 1;
      return;
    }
  }
})";

constexpr Nanoseconds longest_wait = 2s;

class Handshake {
 public:
  explicit Handshake(device::Device& device)
      : memory_(device.allocate(3 * sizeof(std::uint64_t), device::MemoryKind::shared)),
        words_(reinterpret_cast<std::uint64_t*>(memory_->host()), 3),
        kernel_(device.compile(handshake_source, "")->kernel("handshake")),
        queue_(device.make_queue()) {
    kernel_->set_buffer(0, *memory_);
  }

  double measure_poll_rate() {
    time_unanswered(1);  // A driver may compile at the first launch.
    std::uint64_t polls = 256;
    while (time_unanswered(polls) < 4ms && polls < (std::uint64_t{1} << 32)) {
      polls *= 4;
    }
    // A delay that was no part of the polling may have ended the search early. That errs towards
    // a low rate, and so a short time-out, which is the safe side.
    const std::chrono::duration<double> fastest =
        std::min(time_unanswered(polls), time_unanswered(polls));
    return static_cast<double>(polls) / fastest.count();
  }

  bool succeeds(double polls_per_second) {
    launch(static_cast<std::uint64_t>(polls_per_second *
                                      std::chrono::duration<double>(longest_wait).count()));
    const bool greeted = await_word(0);
    std::atomic_ref(words_[1]).store(1);
    const bool received = greeted && await_word(2);
    device::check(queue_->finish());
    return received;
  }

 private:
  void launch(std::uint64_t polls) {
    std::ranges::fill(words_, 0);
    device::check(kernel_->set_value(1, std::as_bytes(std::span(&polls, 1))));
    device::check(queue_->launch(*kernel_, {}));
    device::check(queue_->flush());
  }

  Nanoseconds time_unanswered(std::uint64_t polls) {
    const Nanoseconds start = monotonic_now();
    launch(polls);
    device::check(queue_->finish());
    return monotonic_now() - start;
  }

  bool await_word(std::size_t index) {
    const Nanoseconds give_up = monotonic_now() + longest_wait;
    while (std::atomic_ref(words_[index]).load() != 1) {
      if (monotonic_now() > give_up) {
        return false;
      }
      std::this_thread::yield();
    }
    return true;
  }

  std::unique_ptr<device::Buffer> memory_;
  std::span<std::uint64_t> words_;
  std::unique_ptr<device::Kernel> kernel_;
  std::unique_ptr<device::Queue> queue_;
};

}  // namespace

Coherence test_coherence(device::Device& device) {
  try {
    Handshake handshake(device);
    const double rate = handshake.measure_poll_rate();
    if (!handshake.succeeds(rate)) {
      return {"a running kernel and the host do not see each other's writes"};
    }
    return {"", rate};
  } catch (const Error& error) {
    return {error.what()};
  }
}

}  // namespace tactus::rtexec
