#pragma once

// What the experiments saw. Inference works from this alone.

#include <cstdint>
#include <vector>

namespace tactus::allocprobe {

/// How the driver's counter rose while buffers of one small size piled up.
struct Growth {
  std::uint64_t request_bytes = 0;
  std::vector<std::uint64_t> steps;
};

/// How far the counter rose for one large buffer.
struct Charge {
  std::uint64_t request_bytes = 0;
  std::uint64_t when_made_bytes = 0;
  std::uint64_t when_used_bytes = 0;
};

struct Observations {
  bool has_counter = false;
  /// Of small buffers of many sizes, all live at once.
  std::vector<std::uint64_t> addresses;
  Growth tiny_growth;
  Growth small_growth;
  std::vector<Charge> charges;
};

}  // namespace tactus::allocprobe
