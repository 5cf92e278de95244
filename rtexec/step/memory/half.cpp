#include "tactus/half.hpp"

#include <algorithm>
#include <cmath>

namespace tactus {
namespace {

constexpr int fraction_bits = 10;
constexpr int least_exponent = -14;
constexpr std::uint16_t sign_bit = 0x8000;
constexpr std::uint16_t infinity_bits = 0x7C00;
constexpr std::uint16_t nan_bits = 0x7E00;

}  // namespace

// By arithmetic, since the compilers that build Tactus have no binary16 type in common.
Half::Half(double value) noexcept : bits(std::signbit(value) ? sign_bit : 0) {
  if (!std::isfinite(value)) {
    bits |= std::isnan(value) ? nan_bits : infinity_bits;
    return;
  }
  const int exponent = value == 0 ? least_exponent : std::max(std::ilogb(value), least_exponent);
  // With the leading one, which adds itself to the exponent's field, as a carry does.
  const double significand = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
  const int magnitude =
      ((exponent - least_exponent) << fraction_bits) + static_cast<int>(significand);
  bits |= std::min<int>(magnitude, infinity_bits);
}

Half::operator float() const noexcept {
  const int magnitude = bits & ~sign_bit;
  const int scale = std::max((magnitude >> fraction_bits) - 1, 0);
  const auto significand = static_cast<float>(magnitude - (scale << fraction_bits));
  float value = std::ldexp(significand, scale + least_exponent - fraction_bits);
  if (magnitude >= infinity_bits) {
    value = magnitude == infinity_bits ? INFINITY : NAN;
  }
  return (bits & sign_bit) != 0 ? -value : value;
}

}  // namespace tactus
