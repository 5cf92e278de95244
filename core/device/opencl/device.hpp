#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

std::unique_ptr<Device> open_device(FoundDevice found);

/// Throws unless the context has that device, or a part of it.
std::unique_ptr<Device> adopt_device(FoundDevice found, cl_context context);

}  // namespace tactus::device::opencl
