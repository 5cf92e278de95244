#pragma once

#include "allocprobe/observations.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// The properties that the observations support, each with its evidence. The rest stay unknown.
Profile infer(const Observations& seen);

}  // namespace tactus::allocprobe
