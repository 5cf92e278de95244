#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace tactus {

/// Measured times, not guaranteed bounds. `min` and `max` are exact; a percentile is never below
/// the true one, and at most 0.8% above it.
struct Distribution {
  struct Bin {
    /// The bin holds times up to and including this.
    std::chrono::nanoseconds limit{0};
    std::uint64_t count = 0;
  };

  std::chrono::nanoseconds min{0};
  std::chrono::nanoseconds p50{0};
  std::chrono::nanoseconds p99{0};
  std::chrono::nanoseconds p999{0};
  std::chrono::nanoseconds max{0};
  /// The bins that are not empty, in rising order.
  std::vector<Bin> bins;
};

/// What the output buffers hold after a step.
enum class Outputs : std::uint8_t {
  /// Nothing to use.
  none,
  /// This step's result, which came in time.
  fresh,
  /// This step's result, which came after the deadline. Only under MissPolicy::wait.
  late,
  /// What they held before this step.
  held,
  fallback,
};

/// The times of one step. Unless its outputs are fresh or late, they end where the step gave up.
struct Sample {
  /// Counted from 0 in each run.
  std::uint64_t step = 0;
  std::chrono::nanoseconds release_delay{0};
  std::chrono::nanoseconds latency{0};
  std::chrono::nanoseconds response{0};
  Outputs outputs = Outputs::none;
  /// The work's time by the device's clock. Empty if the step gave up, or the device has no clock.
  std::optional<std::chrono::nanoseconds> device_time = {};
};

struct LoopStatistics {
  std::uint64_t steps = 0;
  std::uint64_t deadline_misses = 0;
  /// How often a polling kernel had timed out for want of steps and was launched again.
  std::uint64_t restarts = 0;
  /// From the call of `step`, or its release if later, until the outputs are ready.
  Distribution latency;
  /// From the release until the outputs are ready. This is what the deadline limits.
  Distribution response;
  /// From the release until the host was there to act on it: the host's own noise.
  Distribution release_delay;
  std::uint64_t lost_samples = 0;
  /// Of the samples that have one. It is measured only with a `sample_capacity`.
  Distribution device_time = {};
};

}  // namespace tactus
