// A stand-in for libOpenCL.so.1 that does nothing, so that a benchmark sees only what hooks add.

#include <CL/cl.h>

#include <cstdint>
#include <utility>

namespace {

template <typename Handle>
Handle new_handle() {
  static std::uintptr_t last = 0;
  return reinterpret_cast<Handle>(last += 256);
}

void (*last_callback)(cl_mem, void*) = nullptr;
void* last_callback_data = nullptr;

}  // namespace

// NOLINTBEGIN(readability-named-parameter)
cl_int clGetPlatformIDs(cl_uint, cl_platform_id*, cl_uint*) {
  return CL_SUCCESS;
}
cl_mem clCreateBuffer(cl_context, cl_mem_flags, std::size_t, void*, cl_int*) {
  return new_handle<cl_mem>();
}
cl_int clSetMemObjectDestructorCallback(cl_mem, void (*callback)(cl_mem, void*), void* data) {
  last_callback = callback;
  last_callback_data = data;
  return CL_SUCCESS;
}
// The benchmark only ever releases the buffer that it made last.
cl_int clReleaseMemObject(cl_mem memory) {
  if (last_callback != nullptr) {
    std::exchange(last_callback, nullptr)(memory, last_callback_data);
  }
  return CL_SUCCESS;
}
cl_kernel clCreateKernel(cl_program, const char*, cl_int*) {
  return new_handle<cl_kernel>();
}
cl_int clSetKernelArg(cl_kernel, cl_uint, std::size_t, const void*) {
  return CL_SUCCESS;
}
cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const std::size_t*,
                              const std::size_t*, const std::size_t*, cl_uint, const cl_event*,
                              cl_event*) {
  return CL_SUCCESS;
}
cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_bool, std::size_t, std::size_t,
                            const void*, cl_uint, const cl_event*, cl_event*) {
  return CL_SUCCESS;
}
cl_int clFinish(cl_command_queue) {
  return CL_SUCCESS;
}
// NOLINTEND(readability-named-parameter)
