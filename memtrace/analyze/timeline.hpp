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

/// Keeps a bounded number of a known number of moments: of each stretch, its peaks and its end.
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
