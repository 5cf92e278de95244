#pragma once

// A simulated device for tests. It never stands in for a measurement.

#include <algorithm>
#include <functional>

#include "core/base/clock.hpp"
#include "core/device/device.hpp"
#include "core/model/rules.hpp"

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

/// Pools of 2 MiB, cut in multiples of 512 bytes by best fit.
model::Rules typical_rules();

/// What outlives a simulated context: the memory counter, and whoever else moves it.
struct Card {
  static constexpr const char* counter_name = "the simulator's counter";

  std::uint64_t used_bytes = 0;
  std::uint64_t peak_bytes = 0;
  /// Asked at every reading of the counter.
  std::function<std::uint64_t()> foreign_bytes = [] { return 0; };

  std::uint64_t read() const {
    return used_bytes + foreign_bytes();
  }
};

struct DeviceSettings {
  model::Rules allocator = typical_rules();
  bool has_counter = true;
  std::shared_ptr<Card> card = std::make_shared<Card>();
  /// A kernel advances it by the time that it is to take.
  std::shared_ptr<VirtualClock> clock = std::make_shared<VirtualClock>();
  /// What every compiled program holds, whatever its source says.
  std::map<std::string, HostKernel> kernels;
};

std::unique_ptr<Device> make_device(DeviceSettings settings);

}  // namespace tactus::device::sim
