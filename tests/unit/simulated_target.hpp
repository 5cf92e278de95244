#pragma once

#include "allocprobe/experiments/options.hpp"
#include "core/device/sim/device.hpp"

namespace tactus::allocprobe {

inline Target simulate(const device::sim::DeviceSettings& settings) {
  return {[settings] { return device::sim::make_device(settings); },
          [card = settings.card] {
            return device::Readings{{device::sim::Card::counter_name, card->read()}};
          },
          [](Nanoseconds) {}};
}

}  // namespace tactus::allocprobe
