#pragma once

#include <cstdint>

namespace tactus {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;
constexpr std::uint64_t gib = 1024 * mib;

/// Keeps what two threads write apart. Some ARM cores have such lines, and x86 fetches lines in
/// pairs.
constexpr std::uint64_t cache_line_bytes = 128;

/// 2^64 over the golden ratio. Multiplying by it spreads any regular series over the high bits.
constexpr std::uint64_t golden_multiplier = 0x9e3779b97f4a7c15;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

constexpr std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
  return one > other ? one - other : other - one;
}

}  // namespace tactus
