#pragma once

#include <span>

#include "core/base/arithmetic.hpp"
#include "rtexec/step/timing/histogram.hpp"

namespace tactus::rtexec {

/// The times of a run's steps. The loop's thread adds to it and never waits for a reader.
class StepLog {
 public:
  explicit StepLog(std::size_t sample_capacity) : samples_(sample_capacity) {}

  /// Numbers the sample itself.
  void add(Sample sample) noexcept;
  /// Samples that have not been taken stay.
  void start_run() noexcept;

  LoopStatistics statistics() const;
  std::size_t take_samples(std::span<Sample> room) noexcept;

 private:
  Published<std::uint64_t> steps_;
  Published<std::uint64_t> misses_;
  Published<std::uint64_t> lost_samples_;
  Histogram latency_;
  Histogram response_;
  Histogram release_delay_;
  Histogram device_time_;
  /// A ring.
  std::vector<Sample> samples_;
  Published<std::uint64_t> added_;
  alignas(cache_line_bytes) Published<std::uint64_t> taken_;
};

}  // namespace tactus::rtexec
