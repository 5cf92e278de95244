#pragma once

// A simulated device for tests. It never stands in for a measurement.

#include <algorithm>
#include <functional>

#include "core/base/clock.hpp"
#include "core/device/device.hpp"
#include "core/device/sim/allocator.hpp"

namespace tactus::device::sim {

class VirtualClock final : public Clock {
 public:
  Nanoseconds now() noexcept override {
    return now_;
  }

  void wait_until(Nanoseconds time) noexcept override {
    now_ = std::max(now_, time);
  }

  void advance(Nanoseconds duration) noexcept {
    now_ += duration;
  }

 private:
  Nanoseconds now_{0};
};

/// A host function in a kernel's place. Each argument is a buffer's or a value's bytes.
struct HostKernel {
  std::vector<Parameter> parameters;
  std::function<Status(std::span<const std::span<std::byte>> arguments, const Range& range)> run;
};

struct DeviceSettings {
  AllocatorSettings allocator;
  bool has_counter = true;
  /// What every compiled program holds, whatever its source says.
  std::map<std::string, HostKernel> kernels;
};

std::unique_ptr<Device> make_device(DeviceSettings settings);

}  // namespace tactus::device::sim
