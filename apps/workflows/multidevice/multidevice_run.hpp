#pragma once

#include <optional>

#include "apps/workflows/multidevice/multidevice_options.hpp"
#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/request_server.hpp"
#include "rtexec/choice/load.hpp"
#include "rtexec/choice/power.hpp"

namespace tactus::workflows {

struct MultiDeviceResult {
  struct Energy {
    double joules = 0;
    std::string source;
  };

  /// With the counts that the program's processes have left in it.
  std::shared_ptr<const MultiDeviceChannel> channel;
  std::vector<device::DeviceInfo> devices;
  /// One for each device, or none if energy was not watched.
  std::vector<Energy> energy;
};

/// Our side of `run --devices`. While the program runs, it analyses kernels for it and watches the
/// devices.
class MultiDeviceRun {
 public:
  /// Switches the stage on in `setup`. `scratch` must outlive it.
  MultiDeviceRun(const MultiDeviceOptions& options, ChildSetup& setup, const Path& scratch);
  MultiDeviceRun(const MultiDeviceRun&) = delete;
  MultiDeviceRun& operator=(const MultiDeviceRun&) = delete;

  /// Once the program has ended.
  MultiDeviceResult finish();

 private:
  void watch_devices(const std::vector<std::string>& power);
  void sample_sensors(double seconds);

  std::vector<device::DeviceInfo> devices_;
  std::shared_ptr<MultiDeviceChannel> channel_;
  std::optional<choice::PowerWatch> power_;
  std::optional<choice::LoadWatch> load_;
  std::optional<RequestServer> server_;
};

}  // namespace tactus::workflows
