#pragma once

#include <cstdint>

namespace tactus {

/// A place in a planned pool for buffers of one size. Slots overlap where the trace never had
/// both in use at once.
struct Slot {
  std::uint64_t size_bytes = 0;
  std::uint64_t offset_bytes = 0;

  bool operator==(const Slot&) const = default;
};

}  // namespace tactus
