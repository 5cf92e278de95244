#pragma once

// What the experiments saw. Inference works from this alone.

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/clock.hpp"

namespace tactus::allocprobe {

/// One allocation or free, and the counter after it.
struct Step {
  bool is_release = false;
  std::uint64_t id = 0;
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> address;
  /// Above the level at which the history starts.
  std::uint64_t held_bytes = 0;
};

using History = std::vector<Step>;

enum class Operation { allocate, first_use, free };

struct Timing {
  Operation operation = Operation::allocate;
  bool moved_memory = false;
  std::uint64_t bytes = 0;
  Nanoseconds time{0};
};

}  // namespace tactus::allocprobe
