#pragma once

#include "core/device/sim/device.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// A simulated device with one kernel. Its input is a label and the microseconds that each
/// work-group of 64 takes, and its output is the label. A negative time makes the device fail.
struct VirtualDevice {
  std::unique_ptr<device::Device> open() {
    const auto work = [this](auto arguments, const device::Range& range) {
      const auto* const in = reinterpret_cast<const int*>(arguments[0].data());
      starts.push_back(clock->now());
      *reinterpret_cast<int*>(arguments[1].data()) = in[0];
      clock->advance(std::chrono::microseconds(std::max(in[1], 0) * range.items() / 64));
      return in[1] < 0 ? device::Status{"launch", "injected"} : device::Status{};
    };
    const std::vector<device::Parameter> parameters{{"in", "int", device::Space::global},
                                                    {"out", "int", device::Space::global}};
    return device::sim::make_device({.clock = clock, .kernels = {{"work", {parameters, work}}}});
  }

  static LoopDescription loop(Nanoseconds period, int group_cost = 0, std::size_t groups = 1) {
    return {.buffers =
                {{"in", Role::input, 2, ElementType::int32, {0, static_cast<Number>(group_cost)}},
                 {"out", Role::output, 1, ElementType::int32}},
            .kernels = {{"work", {64 * groups}, {BufferArgument{"in"}, BufferArgument{"out"}}}},
            .period = period,
            .technique = Technique::copy,
            .warm_up_steps = 0};
  }

  std::shared_ptr<device::sim::VirtualClock> clock = std::make_shared<device::sim::VirtualClock>();
  std::vector<Nanoseconds> starts;
};

}  // namespace tactus::rtexec
