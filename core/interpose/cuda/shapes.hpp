#pragma once

// Which of CUDA's arrays a pool can serve. The tracer and the pool must agree on it.

#include <algorithm>
#include <optional>

#include "core/formats/object_shape.hpp"
#include "core/interpose/cuda/requests.hpp"

namespace tactus::cuda {

struct ArrayRequest {
  ObjectShape shape;
  /// Of its elements, with no padding.
  std::uint64_t size_bytes = 0;
};

/// Of a CUarray_format. Zero unless it is a plain integer or floating-point one.
constexpr std::uint64_t channel_bytes(int format) {
  switch (format) {
    case 0x01:
    case 0x08:
      return 1;
    case 0x02:
    case 0x09:
    case 0x10:
      return 2;
    case 0x03:
    case 0x0a:
    case 0x20:
      return 4;
    default:
      return 0;
  }
}

/// Empty for one with mipmaps, a special format, or memory that is mapped later.
inline std::optional<ArrayRequest> describe_array(const CreateArray& request) {
  // Layers, surfaces, cube maps and gathering.
  constexpr unsigned plain_flags = 0xf;
  constexpr std::size_t longest_side = 1 << 18;
  Array3dShape array{};
  if (request.solid != nullptr) {
    array = *request.solid;
  } else if (const Array2dShape* const flat = request.flat) {
    array = {flat->width, flat->height, 0, flat->format, flat->channels, 0};
  }
  if (request.array == nullptr || (array.flags & ~plain_flags) != 0 || array.channels > 4 ||
      std::max({array.width, array.height, array.depth}) > longest_side) {
    return std::nullopt;
  }
  const std::uint64_t bytes = channel_bytes(array.format) * array.channels * array.width *
                              std::max<std::size_t>(array.height, 1) *
                              std::max<std::size_t>(array.depth, 1);
  const ObjectShape shape{.flags = array.flags,
                          .format = static_cast<std::uint64_t>(array.format),
                          .channels = array.channels,
                          .width = array.width,
                          .height = array.height,
                          .depth = array.depth};
  return bytes == 0 ? std::nullopt : std::optional(ArrayRequest{shape, bytes});
}

}  // namespace tactus::cuda
