#pragma once

// How much of each device other programs take.

#include <map>

#include "core/device/device.hpp"
#include "core/formats/multidevice_channel.hpp"

namespace tactus::choice {

class LoadWatch {
 public:
  LoadWatch(std::vector<device::DeviceInfo> devices, MultiDeviceChannel& channel);

  /// Call it several times a second, with the time since the last call.
  void look(double seconds);

 private:
  /// By core, since the last look.
  std::vector<double> others_seconds();
  std::vector<int> own_processes() const;
  double card_load(std::size_t device, double seconds);

  std::vector<device::DeviceInfo> devices_;
  MultiDeviceChannel& channel_;
  std::vector<double> core_ticks_;
  std::map<std::string, double> thread_ticks_;
  std::vector<std::uint64_t> busy_nanoseconds_;
};

}  // namespace tactus::choice
