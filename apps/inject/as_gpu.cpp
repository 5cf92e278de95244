#include "apps/inject/as_gpu.hpp"

#include <cstring>

namespace tactus::inject {
namespace {

opencl::Dispatch below_as_gpu;

cl_device_type real_types(cl_device_type asked) {
  constexpr cl_device_type others = CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR;
  return (asked & CL_DEVICE_TYPE_GPU) != 0 ? asked | others : asked;
}

}  // namespace

void add_as_gpu_stage(opencl::Dispatch& table) {
  below_as_gpu = table;
  table.clGetDeviceIDs = [](cl_platform_id platform, cl_device_type type, auto... rest) {
    return below_as_gpu.clGetDeviceIDs(platform, real_types(type), rest...);
  };
  table.clCreateContextFromType = [](auto properties, cl_device_type type, auto... rest) {
    return below_as_gpu.clCreateContextFromType(properties, real_types(type), rest...);
  };
  table.clGetDeviceInfo = [](cl_device_id device, cl_device_info key, std::size_t room, void* value,
                             std::size_t* size) {
    const cl_int code = below_as_gpu.clGetDeviceInfo(device, key, room, value, size);
    if (code == CL_SUCCESS && key == CL_DEVICE_TYPE && value != nullptr) {
      const cl_device_type type = CL_DEVICE_TYPE_GPU;
      std::memcpy(value, &type, sizeof type);
    }
    return code;
  };
}

}  // namespace tactus::inject
