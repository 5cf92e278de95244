#pragma once

#include "core/device/device.hpp"

namespace tactus::rtexec {

struct Coherence {
  /// Empty if host and device see each other's writes to shared memory while a kernel runs.
  std::string obstacle;
  /// How fast a kernel can poll that memory. OpenCL C has no clock, so time-outs count polls.
  double polls_per_second = 0;
};

/// Drivers claim more and less than they do, so this tries a real exchange with a running kernel.
Coherence test_coherence(device::Device& device);

}  // namespace tactus::rtexec
