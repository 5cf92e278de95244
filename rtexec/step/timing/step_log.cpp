#include "rtexec/step/timing/step_log.hpp"

#include <algorithm>

namespace tactus::rtexec {

void StepLog::add(Sample sample) noexcept {
  sample.step = steps_.get();
  steps_.increase();
  if (sample.outputs != Outputs::fresh) {
    misses_.increase();
  }
  latency_.add(sample.latency);
  response_.add(sample.response);
  release_delay_.add(sample.release_delay);
  if (sample.device_time) {
    device_time_.add(*sample.device_time);
  }
  if (samples_.empty()) {
    return;
  }
  if (added_.get() - taken_.get() == samples_.size()) {
    lost_samples_.increase();
    return;
  }
  samples_[added_.get() % samples_.size()] = sample;
  added_.increase();
}

void StepLog::start_run() noexcept {
  steps_.set(0);
  misses_.set(0);
  lost_samples_.set(0);
  latency_.clear();
  response_.clear();
  release_delay_.clear();
  device_time_.clear();
}

LoopStatistics StepLog::statistics() const {
  // First, so that there are never more misses than steps.
  const std::uint64_t misses = misses_.get();
  return {.steps = steps_.get(),
          .deadline_misses = misses,
          .latency = latency_.distribution(),
          .response = response_.distribution(),
          .release_delay = release_delay_.distribution(),
          .lost_samples = lost_samples_.get(),
          .device_time = device_time_.distribution()};
}

std::size_t StepLog::take_samples(std::span<Sample> room) noexcept {
  const std::uint64_t first = taken_.get();
  const std::size_t count = std::min<std::uint64_t>(room.size(), added_.get() - first);
  for (std::size_t index = 0; index < count; ++index) {
    room[index] = samples_[(first + index) % samples_.size()];
  }
  taken_.set(first + count);
  return count;
}

}  // namespace tactus::rtexec
