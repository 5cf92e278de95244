// Shows the program one platform with one device: the primary one.

#include <cstring>

#include "core/device/opencl/query.hpp"
#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {
namespace {

/// Null if the devices cannot be found.
const Member* primary() {
  const std::vector<Member>& members = state().device_set.members();
  return members.empty() ? nullptr : &members.front();
}

bool is_primary(cl_device_id device) {
  return primary() != nullptr && device == primary()->device;
}

bool primary_has(cl_device_type wanted) {
  const auto type = device::opencl::query<cl_device_type>(next().clGetDeviceInfo, primary()->device,
                                                          CL_DEVICE_TYPE);
  return (wanted & (type | CL_DEVICE_TYPE_DEFAULT)) != 0;
}

template <typename Handle>
cl_int list_one(Handle handle, cl_uint room, Handle* handles, cl_uint* count) {
  if (handles == nullptr ? count == nullptr : room == 0) {
    return CL_INVALID_VALUE;
  }
  if (handles != nullptr) {
    *handles = handle;
  }
  if (count != nullptr) {
    *count = 1;
  }
  return CL_SUCCESS;
}

cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room,
                   cl_device_id* devices, cl_uint* count) {
  // The driver finds what is wrong with the arguments.
  cl_uint found = 0;
  const cl_int code = next().clGetDeviceIDs(
      platform, type, room, devices, count != nullptr || devices != nullptr ? &found : nullptr);
  const bool is_ours = primary() != nullptr && (code == CL_SUCCESS || code == CL_DEVICE_NOT_FOUND);
  if (is_ours && primary_has(type)) {
    return list_one(primary()->device, room, devices, count);
  }
  if (count != nullptr) {
    *count = is_ours ? 0 : found;
  }
  return is_ours ? CL_DEVICE_NOT_FOUND : code;
}

cl_int get_device_info(cl_device_id device, cl_device_info key, std::size_t room, void* value,
                       std::size_t* size) {
  const cl_int code = next().clGetDeviceInfo(device, key, room, value, size);
  if (code != CL_SUCCESS || value == nullptr || !is_primary(device)) {
    return code;
  }
  if (key == CL_DEVICE_PARENT_DEVICE) {
    std::memset(value, 0, sizeof(cl_device_id));
  }
  return code;
}

cl_context create_context(const cl_context_properties* properties, cl_device_type type,
                          void (*notify)(const char*, const void*, std::size_t, void*), void* data,
                          cl_int* code) {
  if (primary() == nullptr) {
    return next().clCreateContextFromType(properties, type, notify, data, code);
  }
  cl_uint count = 0;
  const cl_int found = get_devices(primary()->platform, type, 0, nullptr, &count);
  if (found == CL_SUCCESS) {
    return next().clCreateContext(properties, 1, &primary()->device, notify, data, code);
  }
  if (code != nullptr) {
    *code = found;
  }
  return nullptr;
}

}  // namespace

cl_int show_primary(cl_int code, void* devices) {
  if (code == CL_SUCCESS && devices != nullptr && primary() != nullptr &&
      std::memcmp(devices, &primary()->whole_device, sizeof(cl_device_id)) == 0) {
    std::memcpy(devices, &primary()->device, sizeof(cl_device_id));
  }
  return code;
}

void install_device_hooks(opencl::Dispatch& table) {
  table.clGetContextInfo = [](cl_context context, cl_context_info key, std::size_t room,
                              void* value, std::size_t* size) {
    return show_primary(next().clGetContextInfo(context, key, room, value, size),
                        key == CL_CONTEXT_DEVICES ? value : nullptr);
  };
  table.clGetProgramInfo = [](cl_program program, cl_program_info key, std::size_t room,
                              void* value, std::size_t* size) {
    return show_primary(next().clGetProgramInfo(program, key, room, value, size),
                        key == CL_PROGRAM_DEVICES ? value : nullptr);
  };
  table.clGetPlatformIDs = [](cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    return primary() == nullptr ? next().clGetPlatformIDs(room, platforms, count)
                                : list_one(primary()->platform, room, platforms, count);
  };
  table.clGetDeviceIDs = get_devices;
  table.clGetDeviceInfo = get_device_info;
  table.clCreateContextFromType = create_context;
  // The program takes a sub-device of ours for a whole device, whose references are not counted.
  table.clRetainDevice = [](cl_device_id device) {
    return is_primary(device) ? CL_SUCCESS : next().clRetainDevice(device);
  };
  table.clReleaseDevice = [](cl_device_id device) {
    return is_primary(device) ? CL_SUCCESS : next().clReleaseDevice(device);
  };
}

}  // namespace tactus::multidevice
