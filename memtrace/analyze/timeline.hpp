#pragma once

#include <cstdint>
#include <vector>

#include "core/model/allocator_model.hpp"

namespace tactus::memtrace {

/// The memory of all processes at one moment.
struct Levels {
  /// Nanoseconds since the first allocation.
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

/// Sums changes that arrive in any order of time.
class Timeline {
 public:
  void add(std::uint64_t time, const Levels& from, const Levels& to);

  /// The levels after each change.
  std::vector<Levels> finish() &&;

 private:
  std::vector<Levels> changes_;
};

/// At most `most` moments, among which are the peaks of every stretch that they stand for.
std::vector<Levels> thin_out(const std::vector<Levels>& moments, std::size_t most);

}  // namespace tactus::memtrace
