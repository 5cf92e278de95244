#pragma once

// What cl:N@A-B means, for `tactus` and for the injected library alike.

#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/device/opencl/query.hpp"

namespace tactus::device::opencl {

template <typename Handle, typename Lister, typename... Keys>
std::vector<Handle> list(Lister lister, Keys... keys) {
  cl_uint count = 0;
  if (lister(keys..., 0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<Handle> handles(count);
  handles.resize(lister(keys..., count, handles.data(), nullptr) == CL_SUCCESS ? count : 0);
  return handles;
}

/// In the loader's order.
std::vector<std::pair<cl_platform_id, cl_device_id>> list_all(const auto& calls) {
  std::vector<std::pair<cl_platform_id, cl_device_id>> all;
  for (cl_platform_id platform : list<cl_platform_id>(calls.clGetPlatformIDs)) {
    for (cl_device_id device :
         list<cl_device_id>(calls.clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      all.emplace_back(platform, device);
    }
  }
  return all;
}

/// What tells one driver's device from another's in any process.
std::string identity_of(const auto& calls, cl_device_id device) {
  auto* const platform = query<cl_platform_id>(calls.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  return query_text(calls.clGetDeviceInfo, device, CL_DEVICE_NAME) + " (" +
         query_text(calls.clGetPlatformInfo, platform, CL_PLATFORM_NAME) + ' ' +
         query_text(calls.clGetDeviceInfo, device, CL_DRIVER_VERSION) + ')';
}

/// A driver that cannot may have no clCreateSubDevices at all, and the loader does not check.
bool can_partition(const auto& calls, cl_device_id device) {
  // Far more than the kinds of partition that there are.
  std::array<cl_device_partition_property, 32> kinds{};
  return calls.clGetDeviceInfo(device, CL_DEVICE_PARTITION_PROPERTIES, sizeof kinds, kinds.data(),
                               nullptr) == CL_SUCCESS &&
         std::ranges::count(kinds, CL_DEVICE_PARTITION_BY_COUNTS) > 0;
}

// A partition hands out cores in order, so a leading part pushes ours to start at `first`.
cl_int make_sub_device(const auto& calls, cl_device_id whole, unsigned first, unsigned count,
                       cl_device_id& made) {
  if (!can_partition(calls, whole)) {
    return CL_DEVICE_PARTITION_FAILED;
  }
  std::vector<cl_device_partition_property> request{CL_DEVICE_PARTITION_BY_COUNTS};
  if (first > 0) {
    request.push_back(first);
  }
  request.insert(request.end(), {count, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0});
  std::vector<cl_device_id> parts(first > 0 ? 2 : 1);
  const cl_int code =
      calls.clCreateSubDevices(whole, request.data(), parts.size(), parts.data(), nullptr);
  made = parts.back();
  return code;
}

}  // namespace tactus::device::opencl
