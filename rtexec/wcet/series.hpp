#pragma once

// What the order of samples shows. Pure.

#include <span>
#include <vector>

namespace tactus::wcet {

/// The samples that are left over join the last block, so that none is lost.
std::vector<double> block_maxima(std::span<const double> samples, std::size_t block);

/// How many of the first samples are slower than any like stretch of the rest. At most a tenth.
std::size_t find_warm_up(std::span<const double> samples);

/// How many samples above `threshold` count as one independent one: the variance of their number
/// in a stretch of time, over what it would be by chance alone. Bursts and drift both raise it.
double design_effect(std::span<const double> samples, double threshold);

/// The groups of samples above the threshold that lie at least a hundredth of the run apart.
std::size_t count_episodes(std::span<const double> samples, double threshold);

}  // namespace tactus::wcet
