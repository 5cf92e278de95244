#pragma once

// What no technique can go below: the bus, and the host's own interruptions.

#include "core/device/device.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

/// Times one word's way to a running kernel and back. Shared memory must have tested coherent.
Distribution measure_bus_floor(device::Device& device, double polls_per_second, std::uint64_t trips,
                               Nanoseconds most_time);

/// Times spins of a given length, in which no device has a part.
Distribution measure_host_noise(Nanoseconds length, std::uint64_t spins, Nanoseconds most_time);

}  // namespace tactus::rtexec
