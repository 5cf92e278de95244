#include "core/device/opencl/discovery.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>
#include <tuple>

#include "core/base/fail.hpp"

namespace tactus::device::opencl {
namespace {

template <typename Handle, typename Lister, typename... Keys>
std::vector<Handle> list(Lister lister, Keys... keys) {
  cl_uint count = 0;
  if (lister(keys..., 0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<Handle> handles(count);
  check("listing OpenCL devices", lister(keys..., count, handles.data(), nullptr));
  return handles;
}

DeviceType type_of(cl_device_id device) {
  const auto type = query<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) {
    return DeviceType::cpu;
  }
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? DeviceType::gpu : DeviceType::other;
}

DeviceInfo describe(cl_platform_id platform, cl_device_id device, std::size_t index) {
  const auto get = api().clGetDeviceInfo;
  const auto alignment_bits = query<cl_uint>(get, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN);
  return {
      .id = fmt::format("cl:{}", index),
      .platform = query_text(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME),
      .name = query_text(get, device, CL_DEVICE_NAME),
      .driver_version = query_text(get, device, CL_DRIVER_VERSION),
      .type = type_of(device),
      .compute_units = query<cl_uint>(get, device, CL_DEVICE_MAX_COMPUTE_UNITS),
      .memory_bytes = query<cl_ulong>(get, device, CL_DEVICE_GLOBAL_MEM_SIZE),
      .max_allocation_bytes = query<cl_ulong>(get, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
      .alignment_bytes = std::max(1U, alignment_bits / CHAR_BIT),
      .local_memory_bytes = query<cl_ulong>(get, device, CL_DEVICE_LOCAL_MEM_SIZE),
  };
}

// A partition hands out cores in order, so a leading part pushes ours to start at `first`.
cl_device_id partition(cl_device_id whole, unsigned first, unsigned count) {
  std::vector<cl_device_partition_property> request{CL_DEVICE_PARTITION_BY_COUNTS};
  if (first > 0) {
    request.push_back(first);
  }
  request.push_back(count);
  request.push_back(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
  request.push_back(0);
  std::vector<cl_device_id> parts(first > 0 ? 2 : 1);
  check("clCreateSubDevices",
        api().clCreateSubDevices(whole, request.data(), parts.size(), parts.data(), nullptr));
  return parts.back();
}

}  // namespace

std::vector<FoundDevice> find_devices() {
  std::vector<FoundDevice> found;
  for (cl_platform_id platform : list<cl_platform_id>(api().clGetPlatformIDs)) {
    for (cl_device_id device :
         list<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      found.push_back({platform, device, describe(platform, device, found.size())});
    }
  }
  if (found.empty()) {
    fail(
        "no OpenCL device found; install a driver (pocl-opencl-icd needs no GPU), and check "
        "OCL_ICD_VENDORS and OCL_ICD_FILENAMES if they are set");
  }
  return found;
}

FoundDevice select_cores(const FoundDevice& whole, unsigned first, unsigned last) {
  if (whole.info.type != DeviceType::cpu) {
    fail("{} is not a CPU device, so its cores cannot be chosen", whole.info.id);
  }
  if (first > last || last >= whole.info.compute_units) {
    fail("{} has cores 0 to {}, not {} to {}", whole.info.id, whole.info.compute_units - 1, first,
         last);
  }
  // Like whole devices, sub-devices last as long as the process. A driver may still be tidying up
  // after a command when its context is released, so no moment is known to be safe to free one.
  static std::mutex mutex;
  static std::map<std::tuple<cl_device_id, unsigned, unsigned>, cl_device_id> kept;
  const std::lock_guard lock(mutex);
  FoundDevice part = whole;
  part.info.compute_units = last - first + 1;
  cl_device_id& handle = kept[{whole.handle, first, last}];
  if (handle == nullptr) {
    handle = partition(whole.handle, first, part.info.compute_units);
  }
  part.handle = handle;
  return part;
}

}  // namespace tactus::device::opencl
