#include "core/base/clock.hpp"

#include <cerrno>
#include <ctime>

namespace tactus {
namespace {

// A sleeper wakes late by the timer slack (50 us) and the scheduler's delay: spin through both.
constexpr Nanoseconds spin_margin = std::chrono::microseconds(200);

}  // namespace

Nanoseconds SystemClock::now() noexcept {
  return monotonic_now();
}

void SystemClock::wait_until(Nanoseconds time) noexcept {
  const Nanoseconds wake = time - spin_margin;
  if (monotonic_now() < wake) {
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(wake);
    const timespec when{.tv_sec = seconds.count(), .tv_nsec = (wake - seconds).count()};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, nullptr) == EINTR) {
    }
  }
  while (monotonic_now() < time) {
    relax_core();
  }
}

}  // namespace tactus
