#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

std::unique_ptr<Device> open_device(FoundDevice found);

}  // namespace tactus::device::opencl
