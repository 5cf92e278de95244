#pragma once

#include "core/device/device.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// Finds from outside how the device's allocator charges, and checks the result against it.
Profile probe(device::Device& device);

/// The profile as a table for people.
std::string summarise(const Profile& profile);

}  // namespace tactus::allocprobe
