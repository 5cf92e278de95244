#pragma once

#include <string_view>

#include "core/device/device.hpp"

namespace tactus::device {

constexpr std::string_view default_device = "cl:0";

/// Every device of every API. Throws, saying what to install, when there is none.
std::vector<DeviceInfo> list_devices();

/// Opens "cl:N" or "cuda:N", or cores of a CPU device as "cl:N@A" or "cl:N@A-B".
std::unique_ptr<Device> open_device(std::string_view id);

/// Opens it in a context of the caller's: a CUcontext or a cl_context. Null stands for CUDA's
/// primary context, and on OpenCL for a new one.
std::unique_ptr<Device> adopt_device(std::string_view id, void* context);

/// The calling thread's current context, if that is on this CUDA device. Otherwise null.
void* current_context(std::string_view id);

struct OpenclName {
  unsigned index = 0;
  std::optional<unsigned> first_core;
  unsigned last_core = 0;
};

OpenclName read_opencl_name(std::string_view id);
/// Makes no context.
DeviceInfo describe_opencl_device(std::string_view id);

/// Every counter that can be read before a driver starts, to learn what starting it costs.
Readings read_all_counters();

}  // namespace tactus::device
