#pragma once

#include "core/device/cuda/discovery.hpp"

namespace tactus::device::cuda {

std::unique_ptr<Device> open_device(FoundDevice found);

/// Null stands for the device's primary context.
std::unique_ptr<Device> adopt_device(FoundDevice found, ContextHandle context);

}  // namespace tactus::device::cuda
