#pragma once

#include <cmath>

#include "core/base/arithmetic.hpp"

namespace tactus::optimizer {

/// How buffers lie beside each other on a device. The planner and the pool must agree on it.
struct Spacing {
  std::uint64_t alignment_bytes = 1;
  /// A CPU runs a kernel several times slower when its buffers are a multiple of a page apart,
  /// because their addresses then collide in the caches. So large neighbours are staggered.
  bool staggered = false;

  /// The room that a buffer takes, up to the start of the next.
  std::uint64_t footprint(std::uint64_t size_bytes) const {
    constexpr std::uint64_t smallest_staggered = 32 * kib;
    if (staggered && size_bytes >= smallest_staggered) {
      size_bytes = round_up(size_bytes, page_bytes) + stagger_bytes;
    }
    return round_up(size_bytes, alignment_bytes);
  }

  /// Where buffers start in the given block, so that blocks are staggered too.
  std::uint64_t block_start(std::uint64_t block) const {
    return staggered ? round_up(block * stagger_bytes % page_bytes, alignment_bytes) : 0;
  }

  static constexpr std::uint64_t page_bytes = 4 * kib;
  /// An odd number of 128-byte lines: 32 neighbours pass before one falls on the same line again.
  static constexpr std::uint64_t stagger_bytes = 1152;
};

/// CUDA promises 256 bytes, but programs have only ever met 512.
constexpr Spacing cuda_spacing{.alignment_bytes = 512};
/// What NVIDIA's cards map at a time.
constexpr std::uint64_t cuda_page_bytes = 2 * mib;

inline std::uint64_t with_headroom(std::uint64_t bytes, double headroom) {
  return bytes + static_cast<std::uint64_t>(std::ceil(static_cast<double>(bytes) * headroom));
}

}  // namespace tactus::optimizer
