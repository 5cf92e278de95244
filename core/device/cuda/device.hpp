#pragma once

#include "core/device/cuda/discovery.hpp"

namespace tactus::device::cuda {

std::unique_ptr<Device> open_device(FoundDevice found);

}  // namespace tactus::device::cuda
