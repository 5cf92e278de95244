#pragma once

// The start that the ordinary OpenCL examples share.

#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(cl_int code) {
  if (code != CL_SUCCESS) {
    std::fprintf(stderr, "OpenCL error %d\n", code);
    std::exit(1);
  }
}

inline cl_device_id find_device(unsigned long number) {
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
  check(number < devices.size() ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
  return devices[number];
}

/// A context, a queue and a built program on one device.
struct Setup {
  Setup(unsigned long device_number, const char* source) {
    cl_device_id device = find_device(device_number);
    cl_int code = CL_SUCCESS;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
    check(code);
    queue = clCreateCommandQueue(context, device, 0, &code);
    check(code);
    program = clCreateProgramWithSource(context, 1, &source, nullptr, &code);
    check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }

  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  ~Setup() {
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
  }

  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_program program = nullptr;
};
