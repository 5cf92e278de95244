#pragma once

#include "allocprobe/inference/observations.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// By range of sizes, then by whether memory was moved, then by operation.
std::vector<Latency> summarise_timings(const std::vector<Timing>& timings);

}  // namespace tactus::allocprobe
