#pragma once

// What the test programs share. They are plain OpenCL programs that know nothing of Tactus.

#include <CL/cl.h>

#include <array>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "tests/hosts/scenario.hpp"

namespace host {

/// The device that TACTUS_TEST_DEVICE names as "cl:N".
inline cl_device_id test_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint platform_count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &platform_count));
  std::vector<cl_device_id> devices;
  for (cl_uint index = 0; index < platform_count; ++index) {
    std::array<cl_device_id, 16> found{};
    cl_uint count = 0;
    clGetDeviceIDs(platforms.at(index), CL_DEVICE_TYPE_ALL, found.size(), found.data(), &count);
    devices.insert(devices.end(), found.begin(), found.begin() + count);
  }
  const char* const name = std::getenv("TACTUS_TEST_DEVICE");
  return devices.at(name == nullptr ? 0 : std::stoul(std::string(name).substr(3)));
}

constexpr const char* source = R"(
// Reads its input only after `delay` rounds of work, so that it is still in flight for a while.
__kernel void add_late(__global const uint* in, __global uint* out, uint delay) {
  uint noise = get_global_id(0) + 1;
  for (uint round = 0; round < delay; ++round) {
    noise ^= noise << 13;
    noise ^= noise >> 17;
    noise ^= noise << 5;
  }
  out[get_global_id(0)] += in[noise == 0 ? 0 : get_global_id(0)];
}
__kernel void copy(__global const uint* in, __global uint* out) {
  out[get_global_id(0)] = in[get_global_id(0)];
})";

/// A context with one in-order queue.
class Session {
 public:
  Session() : device(test_device()) {
    cl_int code = CL_SUCCESS;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
    check(code);
    queue = new_queue();
  }

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  ~Session() {
    clFinish(queue);
    if (program_ != nullptr) {
      clReleaseProgram(program_);
    }
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  cl_command_queue new_queue(cl_command_queue_properties properties = 0) const {
    cl_int code = CL_SUCCESS;
    cl_command_queue made = clCreateCommandQueue(context, device, properties, &code);
    check(code);
    return made;
  }

  cl_mem buffer(std::size_t words, cl_mem_flags flags = CL_MEM_READ_WRITE,
                void* contents = nullptr) const {
    cl_int code = CL_SUCCESS;
    cl_mem made = clCreateBuffer(context, flags, words * sizeof(cl_uint), contents, &code);
    check(code);
    return made;
  }

  cl_mem buffer_of(std::size_t words, cl_uint value) const {
    std::vector<cl_uint> contents(words, value);
    return buffer(words, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, contents.data());
  }

  cl_program program() {
    if (program_ == nullptr) {
      const char* text = source;
      program_ = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
      check(clBuildProgram(program_, 1, &device, "", nullptr, nullptr));
    }
    return program_;
  }

  /// `in` is a buffer, or the address of shared virtual memory.
  template <typename Memory>
  void add_late(cl_command_queue on, Memory in, cl_mem out, std::size_t words, cl_uint delay) {
    constexpr std::size_t group = 16;
    cl_kernel kernel = clCreateKernel(program(), "add_late", nullptr);
    if constexpr (std::is_same_v<Memory, cl_mem>) {
      check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &in));
    } else {
      check(clSetKernelArgSVMPointer(kernel, 0, in));
    }
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &out));
    check(clSetKernelArg(kernel, 2, sizeof delay, &delay));
    check(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &words, &group, 0, nullptr, nullptr));
    clReleaseKernel(kernel);
  }

  cl_device_id device;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  cl_program program_ = nullptr;
};

inline void fill(cl_command_queue queue, cl_mem buffer, std::size_t words, cl_uint value) {
  check(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, words * sizeof value, 0,
                            nullptr, nullptr));
}

inline unsigned long sum(cl_command_queue queue, cl_mem buffer, std::size_t words) {
  std::vector<cl_uint> values(words);
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, words * sizeof(cl_uint), values.data(), 0,
                            nullptr, nullptr));
  return std::accumulate(values.begin(), values.end(), 0UL);
}

inline cl_mem sub_buffer(cl_mem parent, std::size_t origin, std::size_t size,
                         cl_mem_flags flags = 0, cl_int* code = nullptr) {
  const cl_buffer_region region{origin, size};
  return clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, code);
}

inline cl_mem image(cl_context context, const cl_image_desc& shape, cl_mem_flags flags = 0,
                    void* contents = nullptr) {
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  cl_int code = CL_SUCCESS;
  cl_mem made = clCreateImage(context, flags, &format, &shape, contents, &code);
  check(code);
  return made;
}

inline void release(std::initializer_list<cl_mem> buffers) {
  for (cl_mem buffer : buffers) {
    check(clReleaseMemObject(buffer));
  }
}

}  // namespace host
