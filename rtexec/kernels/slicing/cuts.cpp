#include "rtexec/kernels/slicing/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tactus::slicing {

std::vector<std::size_t> cut_by_shares(std::size_t groups, std::span<const double> shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  std::vector<std::size_t> cuts{0};
  double shared_out = 0;
  for (const double share : shares) {
    shared_out += share;
    cuts.push_back(std::llround(static_cast<double>(groups) * shared_out / total));
  }
  return cuts;
}

std::vector<std::size_t> cut_into_chunks(std::size_t groups, std::span<const double> shares) {
  constexpr double sample = 1.0 / 32;
  constexpr double smallest = 1.0 / 128;
  constexpr double least_rate = 1.0 / 16;
  // Even the slowest device then finishes a chunk before the others have done the rest.
  const double slowest =
      std::ranges::min(shares) / std::accumulate(shares.begin(), shares.end(), 0.0);
  const double rate = std::max(slowest / 2, least_rate);
  const auto all = static_cast<double>(groups);
  std::vector<std::size_t> cuts{0};
  while (cuts.back() < groups) {
    const double left = all - static_cast<double>(cuts.back());
    const double size = cuts.size() <= shares.size() ? all * std::min(sample, slowest / 2)
                                                     : std::max(left * rate, all * smallest);
    cuts.push_back(std::min(groups, cuts.back() + std::max<std::size_t>(std::llround(size), 1)));
  }
  return cuts;
}

std::vector<Part> parts_between(std::span<const std::size_t> cuts, bool owned) {
  std::vector<Part> parts;
  for (std::size_t index = 0; index + 1 < cuts.size(); ++index) {
    if (cuts[index] < cuts[index + 1]) {
      parts.push_back({cuts[index], cuts[index + 1], owned ? std::optional(index) : std::nullopt});
    }
  }
  return parts;
}

std::vector<Part> with_shared_edges(std::span<const Part> parts) {
  // Each costs a hand-over, and the last one's length is lost on the other device.
  constexpr std::size_t chunks_a_side = 4;
  constexpr std::size_t chunks_in_a_share = 16;
  std::vector<Part> shared;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    Part own = parts[index];
    const std::size_t groups = own.end - own.first;
    const std::size_t size = std::max<std::size_t>(groups / chunks_in_a_share, 1);
    const std::size_t edge = size * std::min(chunks_a_side, (groups - 1) / 2 / size);
    own.first += index == 0 ? 0 : edge;
    own.end -= index + 1 == parts.size() ? 0 : edge;
    for (std::size_t first = parts[index].first; first < own.first; first += size) {
      shared.push_back({first, first + size});
    }
    shared.push_back(own);
    for (std::size_t first = own.end; first < parts[index].end; first += size) {
      shared.push_back({first, first + size});
    }
  }
  return shared;
}

}  // namespace tactus::slicing
