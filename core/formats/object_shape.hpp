#pragma once

#include <compare>
#include <cstdint>

namespace tactus {

/// All that a request says of an object but its size and contents, in its API's own numbers. One
/// object can stand in for another of the same shape. A field that does not apply is 0.
struct ObjectShape {
  std::uint64_t flags = 0;
  std::uint64_t alignment = 0;
  /// The rest are of images and arrays.
  std::uint64_t type = 0;
  std::uint64_t format = 0;
  std::uint64_t channels = 0;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t depth = 0;
  std::uint64_t layers = 0;

  auto operator<=>(const ObjectShape&) const = default;
};

}  // namespace tactus
