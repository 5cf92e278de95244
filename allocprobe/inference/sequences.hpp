#pragma once

#include <random>

#include "core/device/device.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// Uniform in the logarithm, so that every order of size is as likely.
std::uint64_t draw_size(std::mt19937_64& random, std::uint64_t least, std::uint64_t most);

/// A shape of about that many bytes, which the kind of memory allows.
device::Shape draw_shape(std::mt19937_64& random, std::uint64_t bytes,
                         const device::MemoryOffer& offer);

/// Fills a numbered place, or frees what is in it.
struct Move {
  std::uint64_t place = 0;
  std::optional<device::Shape> shape;
};

struct Sequence {
  std::vector<Move> moves;
  /// After each move, with the real bytes still to be measured.
  std::vector<Moment> moments;
  std::size_t moves_run = 0;
};

constexpr std::uint64_t most_places = 256;

/// Draws a sequence that fits `room_bytes`, and predicts it. Each has its own range of sizes and
/// number of live buffers; some repeat a few sizes, as programs do.
Sequence draw_sequence(std::mt19937_64& random, std::uint64_t operations, const model::Rules& rules,
                       const device::MemoryOffer& offer, std::uint64_t room_bytes);

/// What one sequence that has been run says of the model.
Validation judge(const std::vector<Moment>& moments, std::uint64_t seed);

/// Adds further sequences to a validation, or starts it.
void merge(std::optional<Validation>& total, const Validation& more);

/// Without a number asked for, validation takes 20 sequences, or as many as two seconds allow.
bool needs_more(const std::optional<Validation>& so_far, std::optional<std::uint64_t> asked,
                Nanoseconds spent);

}  // namespace tactus::allocprobe
