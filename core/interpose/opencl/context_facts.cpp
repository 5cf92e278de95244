#include "core/interpose/opencl/context_facts.hpp"

#include <algorithm>
#include <climits>

#include "core/device/opencl/query.hpp"

namespace tactus::opencl {

using device::opencl::query;
using device::opencl::query_text;

std::vector<cl_device_id> devices_of(const Dispatch& next, cl_context context) {
  std::size_t bytes = 0;
  if (next.clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, nullptr, &bytes) != CL_SUCCESS) {
    return {};
  }
  std::vector<cl_device_id> devices(bytes / sizeof(cl_device_id));
  next.clGetContextInfo(context, CL_CONTEXT_DEVICES, bytes, devices.data(), nullptr);
  return devices;
}

ContextFacts facts_of(const Dispatch& next, cl_context context) {
  const std::vector<cl_device_id> devices = devices_of(next, context);
  if (devices.empty()) {
    return {};
  }
  const auto get = next.clGetDeviceInfo;
  cl_device_id first = devices.front();
  const auto alignment_bits = query<cl_uint>(get, first, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  return {
      .device_name = query_text(get, first, CL_DEVICE_NAME),
      .driver_version = query_text(get, first, CL_DRIVER_VERSION),
      .devices = static_cast<std::uint32_t>(devices.size()),
      .is_cpu = (query<cl_device_type>(get, first, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0,
      .alignment_bytes = std::max(1U, alignment_bits / CHAR_BIT),
      .max_allocation_bytes = query<cl_ulong>(get, first, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .memory_bytes = query<cl_ulong>(get, first, CL_DEVICE_GLOBAL_MEM_SIZE),
      .shares_host_memory = query<cl_bool>(get, first, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE,
  };
}

}  // namespace tactus::opencl
