#pragma once

#include <thread>

#include "core/device/device.hpp"

namespace tactus::device {

/// Asks `poll` until it says that the work is over, or the time is up. It asks at least once.
/// A device that `shares_cores` with the host needs them more than a spin does.
Progress poll_until(Nanoseconds until, bool shares_cores, auto poll) noexcept {
  using namespace std::chrono_literals;
  constexpr Nanoseconds spin_first = 100us;
  constexpr Nanoseconds nap = 20us;
  // A sleeper may wake this late.
  constexpr Nanoseconds spin_last = 300us;
  const Nanoseconds start = monotonic_now();
  for (;;) {
    const Progress progress = poll();
    const Nanoseconds now = monotonic_now();
    if (progress.is_over() || now >= until) {
      return progress;
    }
    if (shares_cores && now - start > spin_first && until - now > spin_last) {
      std::this_thread::sleep_for(nap);
    }
  }
}

}  // namespace tactus::device
