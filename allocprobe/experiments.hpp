#pragma once

#include "allocprobe/observations.hpp"
#include "core/device/device.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

Observations observe(device::Device& device);

/// Runs a random sequence on the device and in the profile's model, and compares them after each
/// operation. The device must have a counter.
Validation validate(device::Device& device, const Profile& profile, std::uint64_t seed);

}  // namespace tactus::allocprobe
