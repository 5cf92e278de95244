#pragma once

#include <vector>

#include "core/formats/multidevice_channel.hpp"

namespace tactus::multidevice {

/// While it lasts, tells the run's other processes how long these devices will be busy.
class Backlog {
 public:
  Backlog(MultiDeviceChannel& channel, std::vector<std::size_t> devices, double seconds)
      : channel_(channel),
        devices_(std::move(devices)),
        nanoseconds_(static_cast<std::int64_t>(seconds * 1e9)) {
    add(nanoseconds_);
  }

  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  ~Backlog() {
    add(-nanoseconds_);
  }

 private:
  void add(std::int64_t nanoseconds) {
    for (const std::size_t device : devices_) {
      channel_.devices[device].backlog_nanoseconds += nanoseconds;
    }
  }

  MultiDeviceChannel& channel_;
  std::vector<std::size_t> devices_;
  std::int64_t nanoseconds_;
};

}  // namespace tactus::multidevice
