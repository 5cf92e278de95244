#pragma once

// What no technique can go below: the bus, and the host's own interruptions.

#include "rtexec/step/memory/placement.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

constexpr std::size_t fewest_timed_words = 32;

/// Times bare trips through each place. The mailbox has at least `fewest_timed_words`, which are
/// overwritten.
void move_to_nearest_page(device::Device& device, double polls_per_second, MailboxMemory& memory);

/// Times one word's way to a running kernel and back. Shared memory must have tested coherent.
Distribution measure_bus_floor(device::Device& device, double polls_per_second, std::uint64_t trips,
                               Nanoseconds most_time);

/// Times spins of a given length, in which no device has a part.
Distribution measure_host_noise(Nanoseconds length, std::uint64_t spins, Nanoseconds most_time);

}  // namespace tactus::rtexec
