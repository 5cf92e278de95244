#pragma once

#include <cstdint>

namespace tactus {

/// IEEE 754's binary16, laid out as CUDA's __half and OpenCL's half. It only holds a value.
struct Half {
  Half() = default;
  /// Rounds to the nearest, and ties to even. What is too large becomes infinite.
  explicit Half(double value) noexcept;
  operator float() const noexcept;

  std::uint16_t bits = 0;
};

}  // namespace tactus
