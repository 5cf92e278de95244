#include "memtrace/record/content_digest.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "core/base/arithmetic.hpp"

namespace tactus::memtrace {
namespace {

std::uint64_t mix(std::uint64_t state, std::uint64_t word) {
  const std::uint64_t product = (state ^ word) * golden_multiplier;
  return product ^ (product >> 29);
}

std::uint64_t word_at(const char* place) {
  std::uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

std::uint64_t sample_of(std::string_view bytes) {
  constexpr std::size_t samples = 8;
  const std::size_t stride = (bytes.size() - sizeof(std::uint64_t)) / (samples - 1);
  std::uint64_t state = bytes.size();
  for (std::size_t index = 0; index < samples; ++index) {
    state = mix(state, word_at(bytes.data() + index * stride));
  }
  return state;
}

}  // namespace

std::uint64_t fast_digest(std::string_view bytes) noexcept {
  // Several lanes, so that the multiplications overlap. Unrolling keeps them in registers.
  std::array<std::uint64_t, 4> lanes{bytes.size(), 1, 2, 3};
  for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) {
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] = mix(lanes[lane], word_at(bytes.data() + lane * sizeof(std::uint64_t)));
    }
  }
  std::uint64_t state =
      lanes[0] ^ std::rotl(lanes[1], 16) ^ std::rotl(lanes[2], 32) ^ std::rotl(lanes[3], 48);
  for (; bytes.size() >= sizeof state; bytes.remove_prefix(sizeof state)) {
    state = mix(state, word_at(bytes.data()));
  }
  for (const char byte : bytes) {
    state = mix(state, static_cast<unsigned char>(byte));
  }
  return state | 1;
}

std::uint64_t digest_if_repeated(const Command& command) noexcept {
  constexpr std::size_t always_whole_bytes = 256;
  constexpr std::size_t allowance_bytes = std::size_t{128} << 20;
  static std::atomic<std::size_t> bytes_read{0};
  constexpr int slot_bits = 12;
  // By destination. A clash costs one digest too many or too few, never a wrong one.
  static std::array<std::atomic<std::uint64_t>, 1 << slot_bits> last_samples;
  if (command.kind != CommandKind::upload || command.run.host == nullptr || command.uses.empty()) {
    return 0;
  }
  const std::string_view bytes(static_cast<const char*>(command.run.host), command.run.bytes);
  if (bytes.size() <= always_whole_bytes) {
    return fast_digest(bytes);
  }
  const bool is_allowed =
      bytes_read.load(std::memory_order_relaxed) + bytes.size() <= allowance_bytes;
  if (is_allowed) {
    bytes_read.fetch_add(bytes.size(), std::memory_order_relaxed);
  }
  const std::uint64_t destination =
      reinterpret_cast<std::uintptr_t>(command.uses.back().memory) + command.run.offset;
  auto& last = last_samples[(destination * golden_multiplier) >> (64 - slot_bits)];
  const std::uint64_t sample = mix(sample_of(bytes), destination);
  const bool looks_the_same = last.exchange(sample, std::memory_order_relaxed) == sample;
  return is_allowed || looks_the_same ? fast_digest(bytes) : 0;
}

}  // namespace tactus::memtrace
