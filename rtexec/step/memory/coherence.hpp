#pragma once

// Drivers claim more and less than they do, so shared memory is tried in real exchanges.

#include "core/device/device.hpp"

namespace tactus::rtexec {

/// Why a kernel would not see what the host wrote to shared memory before its launch, or the host
/// what it wrote by its end; or nothing. Zero-copy needs no more, and no clock has a say in it.
std::string obstacle_to_sharing(device::Device& device);

struct Coherence {
  /// Empty if host and device see each other's writes to shared memory while a kernel runs.
  std::string obstacle;
  /// How fast a kernel can poll that memory. OpenCL C has no clock, so time-outs count polls.
  double polls_per_second = 0;
};

/// What a kernel that polls needs.
Coherence test_coherence(device::Device& device);

}  // namespace tactus::rtexec
