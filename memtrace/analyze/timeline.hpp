#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/model/allocator_model.hpp"

namespace tactus::memtrace {

/// The memory of all processes at one moment.
struct Levels {
  /// On the trace's clock.
  std::uint64_t time = 0;
  /// What the programs have asked for and not released.
  std::uint64_t requested_bytes = 0;
  /// What the drivers hold for buffers, released or not.
  model::Holding held;
  std::uint64_t fixed_bytes = 0;

  std::uint64_t total_bytes() const {
    return held.real_bytes() + fixed_bytes;
  }
};

/// A step function of time in bounded space. It is exact until it has more changes than it may
/// keep. From then on changes that lie close together are merged, and only their range is known.
class StepSeries {
 public:
  /// From `first_time` to `last_time` the value stays between `least` and `most`, and reaches both.
  /// Then it is `last` until the next step begins. A single change has equal times and values.
  struct Step {
    std::uint64_t first_time = 0;
    std::uint64_t last_time = 0;
    std::uint64_t least = 0;
    std::uint64_t most = 0;
    std::uint64_t last = 0;
  };

  /// Calls must come in the order of time. The value is 0 before the first.
  void set(std::uint64_t time, std::uint64_t value);

  const std::vector<Step>& steps() const {
    return steps_;
  }

 private:
  static constexpr std::size_t most_steps = 80000;

  void append(const Step& step);

  /// Changes are merged where their times differ in only this many of the lowest bits.
  unsigned merged_bits_ = 0;
  std::vector<Step> steps_;
};

/// Keeps a bounded number of a known number of moments: of each stretch, its peaks and its end.
/// They are samples, and say nothing of the time between them.
class Timeline {
 public:
  Timeline(std::size_t moments, std::size_t most_kept);

  void add(const Levels& moment);
  std::vector<Levels> finish() &&;

 private:
  static constexpr std::size_t picks = 3;

  void end_stretch();

  std::size_t stretch_length_;
  std::size_t seen_in_stretch_ = 0;
  /// The most requested, the most real and the last, each with its place in the stretch.
  std::array<std::pair<std::size_t, Levels>, picks> picks_;
  std::vector<Levels> kept_;
};

}  // namespace tactus::memtrace
