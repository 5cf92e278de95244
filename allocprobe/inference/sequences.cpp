#include "allocprobe/inference/sequences.hpp"

#include <cmath>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/model/allocator_model.hpp"

namespace tactus::allocprobe {

std::uint64_t draw_size(std::mt19937_64& random, std::uint64_t least, std::uint64_t most) {
  std::uniform_real_distribution<double> exponent(std::log2(least), std::log2(most + 1));
  return std::clamp(static_cast<std::uint64_t>(std::exp2(exponent(random))), least, most);
}

device::Shape draw_shape(std::mt19937_64& random, std::uint64_t bytes,
                         const device::MemoryOffer& offer) {
  const auto side = static_cast<std::uint64_t>(std::sqrt(bytes));
  const std::uint64_t rows = std::min(draw_size(random, side / 8 + 1, side), offer.largest.rows);
  return {std::min(round_up(bytes / rows, offer.element_bytes), offer.largest.row_bytes), rows};
}

Sequence draw_sequence(std::mt19937_64& random, std::uint64_t operations, const model::Rules& rules,
                       const device::MemoryOffer& offer, std::uint64_t room_bytes) {
  constexpr std::uint64_t least_places = 16;
  constexpr std::size_t repeated_sizes = 6;
  const std::uint64_t step = std::max({rules.pool_bytes, rules.large_multiple_bytes, 64 * kib});
  const std::uint64_t most = std::clamp<std::uint64_t>(
      room_bytes / 4, 16, draw_size(random, step / 4, std::max(4 * step, 8 * mib)));
  const std::uint64_t least = draw_size(random, 1, most / 8);
  const auto draw_request = [&] {
    return draw_shape(random, draw_size(random, least, most), offer);
  };
  std::vector<device::Shape> repeated(random() % 4 == 0 ? repeated_sizes : 0);
  std::ranges::generate(repeated, draw_request);

  // The bytes requested in each place; zero where it is empty.
  std::vector<std::uint64_t> places(draw_size(random, least_places, most_places));
  std::uint64_t requested_bytes = 0;
  model::AllocatorModel allocator(rules);
  const auto padded = [&](device::Shape shape) {
    return model::padded_bytes(rules, shape.row_bytes, shape.rows);
  };
  std::optional<device::Shape> last_shape;
  Sequence sequence;
  sequence.moves.reserve(operations);
  sequence.moments.reserve(operations);
  while (sequence.moves.size() < operations) {
    Move move{.place = random() % places.size()};
    std::uint64_t& place = places[move.place];
    if (place > 0) {
      allocator.release(move.place);
      requested_bytes -= std::exchange(place, 0);
    } else {
      device::Shape shape =
          repeated.empty() ? draw_request() : repeated[random() % repeated.size()];
      if (allocator.real_bytes() + padded(shape) > room_bytes) {
        if (requested_bytes > 0) {
          continue;
        }
        // With nothing to free instead, it asks again for what the driver has served before.
        shape = last_shape.value_or(shape);
      }
      last_shape = shape;
      const std::uint64_t bytes = padded(shape);
      allocator.allocate(move.place, bytes);
      move.shape = shape;
      place = shape.bytes();
      requested_bytes += place;
    }
    sequence.moves.push_back(move);
    sequence.moments.push_back({requested_bytes, allocator.real_bytes()});
  }
  return sequence;
}

Validation judge(const std::vector<Moment>& moments, std::uint64_t seed) {
  Validation result{.seed = seed, .sequences = 1, .operations = moments.size(), .moments = moments};
  for (const Moment& moment : moments) {
    result.peak_bytes = std::max(result.peak_bytes, moment.real_bytes);
    result.predicted_peak_bytes = std::max(result.predicted_peak_bytes, moment.predicted_bytes);
    result.max_error_bytes =
        std::max(result.max_error_bytes, distance(moment.real_bytes, moment.predicted_bytes));
  }
  result.max_peak_error_bytes = distance(result.peak_bytes, result.predicted_peak_bytes);
  result.exact_peaks = result.max_peak_error_bytes == 0 ? 1 : 0;
  return result;
}

void merge(std::optional<Validation>& total, const Validation& more) {
  if (!total) {
    total = more;
    return;
  }
  total->sequences += more.sequences;
  total->exact_peaks += more.exact_peaks;
  total->max_error_bytes = std::max(total->max_error_bytes, more.max_error_bytes);
  // Of equally good ones, the largest is the one worth showing.
  if (std::pair(more.max_peak_error_bytes, more.peak_bytes) >
      std::pair(total->max_peak_error_bytes, total->peak_bytes)) {
    total->max_peak_error_bytes = more.max_peak_error_bytes;
    total->peak_bytes = more.peak_bytes;
    total->predicted_peak_bytes = more.predicted_peak_bytes;
    total->moments = more.moments;
  }
}

bool needs_more(const std::optional<Validation>& so_far, std::optional<std::uint64_t> asked,
                Nanoseconds spent) {
  constexpr std::uint64_t usual_sequences = 20;
  constexpr Nanoseconds usual_time = std::chrono::seconds(2);
  if (!so_far) {
    return true;
  }
  return asked ? so_far->sequences < *asked
               : so_far->sequences < usual_sequences && spent < usual_time;
}

}  // namespace tactus::allocprobe
