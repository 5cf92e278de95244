#pragma once

#include <thread>

#include "core/base/clock.hpp"

namespace tactus {

/// Tries until `attempt` returns true, with a sleep of `pause` in between, and says whether it did
/// so within `patience`. It tries at least once.
bool retry_for(Nanoseconds patience, Nanoseconds pause, auto attempt) {
  const Nanoseconds start = monotonic_now();
  while (!attempt()) {
    if (monotonic_now() - start > patience) {
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace tactus
