#include "core/device/opencl/discovery.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <mutex>
#include <tuple>

#include "core/base/fail.hpp"
#include "core/device/opencl/listing.hpp"
#include "core/device/opencl/nvidia_queries.hpp"

namespace tactus::device::opencl {
namespace {

DeviceType type_of(cl_device_id device) {
  const auto type = query<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) {
    return DeviceType::cpu;
  }
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? DeviceType::gpu : DeviceType::other;
}

bool limits_kernel_time(cl_device_id device) {
  // From cl_nv_device_attribute_query. Other vendors do not tell.
  constexpr cl_device_info time_limit = 0x4005;
  const auto get = api().clGetDeviceInfo;
  return query<cl_uint>(get, device, CL_DEVICE_VENDOR_ID) == nvidia_vendor_id &&
         query<cl_bool>(get, device, time_limit) != CL_FALSE;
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
      .items_in_a_unit = items_in_a_unit(get, device),
      .extensions = query_text(get, device, CL_DEVICE_EXTENSIONS),
      .opencl_version = query_version(get, device),
      .pci_address = pci_address_of(get, device),
      .limits_kernel_time = limits_kernel_time(device),
  };
}

}  // namespace

std::vector<FoundDevice> find_devices() {
  std::vector<FoundDevice> found;
  for (const auto& [platform, device] : list_all(api())) {
    found.push_back({platform, device, describe(platform, device, found.size())});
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
  if (!can_partition(api(), whole.handle)) {
    fail(
        "the driver of {0} cannot partition it into sub-devices, so its cores cannot be chosen; "
        "use {0} whole",
        whole.info.id);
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
    check("clCreateSubDevices",
          make_sub_device(api(), whole.handle, first, part.info.compute_units, handle));
  }
  part.handle = handle;
  return part;
}

}  // namespace tactus::device::opencl
