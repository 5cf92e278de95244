#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

bool has_svm(const FoundDevice& device);

std::vector<MemoryOffer> list_offers(const FoundDevice& device);

}  // namespace tactus::device::opencl
