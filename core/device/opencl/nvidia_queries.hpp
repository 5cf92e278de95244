#pragma once

// From cl_nv_device_attribute_query. Each gives nothing for another maker's device.

#include <array>
#include <cstdio>

#include "core/device/opencl/query.hpp"

namespace tactus::device::opencl {

std::string pci_address_of(auto get_device_info, cl_device_id device) {
  constexpr cl_device_info bus = 0x4008;
  constexpr cl_device_info slot = 0x4009;
  constexpr cl_device_info domain = 0x400A;
  const auto ask = [&](cl_device_info key) { return query<cl_uint>(get_device_info, device, key); };
  if (ask(CL_DEVICE_VENDOR_ID) != nvidia_vendor_id) {
    return "";
  }
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.0", ask(domain), ask(bus), ask(slot));
  return text.data();
}

/// OpenCL has no query for it. These are from the table of NVIDIA's compute capabilities.
std::uint32_t items_in_a_unit(auto get_device_info, cl_device_id device) {
  constexpr cl_device_info major = 0x4000;
  constexpr cl_device_info minor = 0x4001;
  const auto ask = [&](cl_device_info key) { return query<cl_uint>(get_device_info, device, key); };
  if (ask(CL_DEVICE_VENDOR_ID) != nvidia_vendor_id) {
    return 0;
  }
  const cl_uint capability = 10 * ask(major) + ask(minor);
  if (capability == 75) {
    return 1024;
  }
  return capability <= 80 || capability / 10 == 9 || capability / 10 == 10 ? 2048 : 1536;
}

}  // namespace tactus::device::opencl
