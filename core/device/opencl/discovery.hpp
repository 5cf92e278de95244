#pragma once

#include "core/device/opencl/api.hpp"

namespace tactus::device::opencl {

struct FoundDevice {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  DeviceInfo info;
};

/// All devices in the loader's order. Throws when there is none.
std::vector<FoundDevice> find_devices();

/// The sub-device made of cores `first` to `last` of a CPU device.
FoundDevice select_cores(const FoundDevice& whole, unsigned first, unsigned last);

}  // namespace tactus::device::opencl
