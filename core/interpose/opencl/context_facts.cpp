#include "core/interpose/opencl/context_facts.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "core/device/opencl/listing.hpp"
#include "core/device/opencl/nvidia_queries.hpp"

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

std::vector<cl_device_id> devices_of(const Dispatch& next, const cl_context_properties* properties,
                                     cl_device_type type) {
  // Where the program names no platform, the loader takes its default one for both calls.
  cl_platform_id platform = nullptr;
  for (const auto* pair = properties; pair != nullptr && pair[0] != 0; pair += 2) {
    if (pair[0] == CL_CONTEXT_PLATFORM) {
      platform = std::bit_cast<cl_platform_id>(pair[1]);
    }
  }
  return device::opencl::list<cl_device_id>(next.clGetDeviceIDs, platform, type);
}

ContextFacts facts_of(const Dispatch& next, cl_context context) {
  return facts_of(next, devices_of(next, context));
}

ContextFacts facts_of(const Dispatch& next, std::span<const cl_device_id> devices) {
  // Measured on NVIDIA's driver 580. OpenCL can neither ask for it nor set it.
  constexpr std::uint64_t nvidia_stack_bytes = 1024;
  if (devices.empty()) {
    return {};
  }
  const auto get = next.clGetDeviceInfo;
  cl_device_id first = devices.front();
  const std::uint64_t stack_threads = std::uint64_t{device::opencl::items_in_a_unit(get, first)} *
                                      query<cl_uint>(get, first, CL_DEVICE_MAX_COMPUTE_UNITS);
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
      .pci_address = device::opencl::pci_address_of(get, first),
      .stack_threads = stack_threads,
      .default_stack_bytes = stack_threads == 0 ? 0 : nvidia_stack_bytes,
  };
}

}  // namespace tactus::opencl
