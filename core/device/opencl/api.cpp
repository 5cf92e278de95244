#include "core/device/opencl/api.hpp"

#include <dlfcn.h>

#include "core/base/fail.hpp"
#include "core/device/symbols.hpp"

namespace tactus::device::opencl {
namespace {

cl_icd_dispatch open_loader() {
  void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (loader == nullptr) {
    fail("no OpenCL loader ({}); on Debian or Ubuntu install pocl-opencl-icd", dlerror());
  }
  cl_icd_dispatch table{};
  const auto require = [loader](const char* name, auto& slot) {
    if (!load_symbol(loader, name, slot)) {
      fail("the OpenCL loader lacks {}; Tactus needs OpenCL 1.2 or later", name);
    }
  };
  require("clBuildProgram", table.clBuildProgram);
  require("clCreateBuffer", table.clCreateBuffer);
  require("clCreateCommandQueue", table.clCreateCommandQueue);
  require("clCreateContext", table.clCreateContext);
  require("clCreateImage", table.clCreateImage);
  require("clCreateKernel", table.clCreateKernel);
  require("clCreateProgramWithSource", table.clCreateProgramWithSource);
  require("clCreateSubBuffer", table.clCreateSubBuffer);
  require("clCreateSubDevices", table.clCreateSubDevices);
  require("clEnqueueCopyBuffer", table.clEnqueueCopyBuffer);
  require("clEnqueueCopyBufferRect", table.clEnqueueCopyBufferRect);
  require("clEnqueueCopyBufferToImage", table.clEnqueueCopyBufferToImage);
  require("clEnqueueCopyImageToBuffer", table.clEnqueueCopyImageToBuffer);
  require("clEnqueueFillBuffer", table.clEnqueueFillBuffer);
  require("clEnqueueMapBuffer", table.clEnqueueMapBuffer);
  require("clEnqueueMapImage", table.clEnqueueMapImage);
  require("clEnqueueMarkerWithWaitList", table.clEnqueueMarkerWithWaitList);
  require("clEnqueueNDRangeKernel", table.clEnqueueNDRangeKernel);
  require("clEnqueueReadBuffer", table.clEnqueueReadBuffer);
  require("clEnqueueReadBufferRect", table.clEnqueueReadBufferRect);
  require("clEnqueueReadImage", table.clEnqueueReadImage);
  require("clEnqueueUnmapMemObject", table.clEnqueueUnmapMemObject);
  require("clEnqueueWriteBuffer", table.clEnqueueWriteBuffer);
  require("clEnqueueWriteBufferRect", table.clEnqueueWriteBufferRect);
  require("clFinish", table.clFinish);
  require("clFlush", table.clFlush);
  require("clGetContextInfo", table.clGetContextInfo);
  require("clGetDeviceIDs", table.clGetDeviceIDs);
  require("clGetDeviceInfo", table.clGetDeviceInfo);
  require("clGetEventInfo", table.clGetEventInfo);
  require("clGetEventProfilingInfo", table.clGetEventProfilingInfo);
  require("clGetExtensionFunctionAddressForPlatform",
          table.clGetExtensionFunctionAddressForPlatform);
  require("clGetKernelArgInfo", table.clGetKernelArgInfo);
  require("clGetKernelInfo", table.clGetKernelInfo);
  require("clGetKernelWorkGroupInfo", table.clGetKernelWorkGroupInfo);
  require("clGetMemObjectInfo", table.clGetMemObjectInfo);
  require("clGetPlatformIDs", table.clGetPlatformIDs);
  require("clGetPlatformInfo", table.clGetPlatformInfo);
  require("clGetProgramBuildInfo", table.clGetProgramBuildInfo);
  require("clGetProgramInfo", table.clGetProgramInfo);
  require("clReleaseCommandQueue", table.clReleaseCommandQueue);
  require("clReleaseContext", table.clReleaseContext);
  require("clReleaseEvent", table.clReleaseEvent);
  require("clReleaseKernel", table.clReleaseKernel);
  require("clReleaseMemObject", table.clReleaseMemObject);
  require("clReleaseProgram", table.clReleaseProgram);
  require("clRetainContext", table.clRetainContext);
  require("clRetainEvent", table.clRetainEvent);
  require("clRetainMemObject", table.clRetainMemObject);
  require("clSetKernelArg", table.clSetKernelArg);
  load_symbol(loader, "clSetKernelArgSVMPointer", table.clSetKernelArgSVMPointer);
  load_symbol(loader, "clSVMAlloc", table.clSVMAlloc);
  load_symbol(loader, "clSVMFree", table.clSVMFree);
  return table;
}

const char* error_name(cl_int code) {
#define TACTUS_NAME(error) \
  case error:              \
    return #error
  switch (code) {
    TACTUS_NAME(CL_DEVICE_NOT_FOUND);
    TACTUS_NAME(CL_DEVICE_NOT_AVAILABLE);
    TACTUS_NAME(CL_COMPILER_NOT_AVAILABLE);
    TACTUS_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    TACTUS_NAME(CL_OUT_OF_RESOURCES);
    TACTUS_NAME(CL_OUT_OF_HOST_MEMORY);
    TACTUS_NAME(CL_BUILD_PROGRAM_FAILURE);
    TACTUS_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
    TACTUS_NAME(CL_INVALID_IMAGE_SIZE);
    TACTUS_NAME(CL_MAP_FAILURE);
    TACTUS_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    TACTUS_NAME(CL_DEVICE_PARTITION_FAILED);
    TACTUS_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    TACTUS_NAME(CL_INVALID_VALUE);
    TACTUS_NAME(CL_INVALID_DEVICE);
    TACTUS_NAME(CL_INVALID_CONTEXT);
    TACTUS_NAME(CL_INVALID_COMMAND_QUEUE);
    TACTUS_NAME(CL_INVALID_MEM_OBJECT);
    TACTUS_NAME(CL_INVALID_BUILD_OPTIONS);
    TACTUS_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    TACTUS_NAME(CL_INVALID_KERNEL_NAME);
    TACTUS_NAME(CL_INVALID_ARG_INDEX);
    TACTUS_NAME(CL_INVALID_ARG_VALUE);
    TACTUS_NAME(CL_INVALID_ARG_SIZE);
    TACTUS_NAME(CL_INVALID_KERNEL_ARGS);
    TACTUS_NAME(CL_INVALID_WORK_DIMENSION);
    TACTUS_NAME(CL_INVALID_WORK_GROUP_SIZE);
    TACTUS_NAME(CL_INVALID_WORK_ITEM_SIZE);
    TACTUS_NAME(CL_INVALID_GLOBAL_OFFSET);
    TACTUS_NAME(CL_INVALID_OPERATION);
    TACTUS_NAME(CL_INVALID_BUFFER_SIZE);
    TACTUS_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    TACTUS_NAME(CL_INVALID_DEVICE_PARTITION_COUNT);
    default:
      return "an error of the driver's own, often a kernel that went outside its buffers";
  }
#undef TACTUS_NAME
}

}  // namespace

const cl_icd_dispatch& api() {
  static const cl_icd_dispatch table = open_loader();
  return table;
}

Status status_of(const char* call, cl_int code) noexcept {
  return code == CL_SUCCESS ? Status{} : Status{call, error_name(code)};
}

}  // namespace tactus::device::opencl
