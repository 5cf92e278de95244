#pragma once

#include <span>
#include <vector>

#include "core/interpose/events.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::opencl {

std::vector<cl_device_id> devices_of(const Dispatch& next, cl_context context);
/// Those that clCreateContextFromType would take.
std::vector<cl_device_id> devices_of(const Dispatch& next, const cl_context_properties* properties,
                                     cl_device_type type);

ContextFacts facts_of(const Dispatch& next, cl_context context);
/// Of a context that has yet to be made.
ContextFacts facts_of(const Dispatch& next, std::span<const cl_device_id> devices);

inline trace::KernelAccess kernel_access_of(cl_mem_flags flags) {
  if ((flags & CL_MEM_READ_ONLY) != 0) {
    return trace::KernelAccess::read_only;
  }
  return (flags & CL_MEM_WRITE_ONLY) != 0 ? trace::KernelAccess::write_only
                                          : trace::KernelAccess::any;
}

}  // namespace tactus::opencl
