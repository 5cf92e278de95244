#pragma once

#include <vector>

#include "core/interpose/events.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::opencl {

std::vector<cl_device_id> devices_of(const Dispatch& next, cl_context context);

ContextFacts facts_of(const Dispatch& next, cl_context context);

}  // namespace tactus::opencl
