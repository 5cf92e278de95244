// Makes the driver below look like another vendor's. It has an extension that Tactus does not know,
// and under TACTUS_TEST_PLATFORM_NAME another name.

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace {

cl_icd_dispatch driver;
cl_icd_dispatch layer;

// It stands for a recording that is replayed, and goes past every layer above.
cl_int enqueue_recording(cl_command_queue queue, cl_mem buffer, cl_uint value, std::size_t bytes) {
  return driver.clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, bytes, 0, nullptr,
                                    nullptr);
}

void* find_extension(cl_platform_id platform, const char* name) {
  return std::strcmp(name, "clEnqueueRecordingQCOM") == 0
             ? reinterpret_cast<void*>(enqueue_recording)
             : driver.clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_int describe_platform(cl_platform_id platform, cl_platform_info key, std::size_t room,
                         void* value, std::size_t* size) {
  const char* const name = std::getenv("TACTUS_TEST_PLATFORM_NAME");
  if (name == nullptr || key != CL_PLATFORM_NAME) {
    return driver.clGetPlatformInfo(platform, key, room, value, size);
  }
  const std::size_t bytes = std::strlen(name) + 1;
  if (value != nullptr) {
    std::memcpy(value, name, std::min(room, bytes));
  }
  if (size != nullptr) {
    *size = bytes;
  }
  return CL_SUCCESS;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch* below, cl_uint* own_slots,
                              const cl_icd_dispatch** own) {
  std::memcpy(&driver, below, std::min(slots * sizeof(void*), sizeof driver));
  layer = driver;
  layer.clGetExtensionFunctionAddressForPlatform = find_extension;
  layer.clGetPlatformInfo = describe_platform;
  *own_slots = sizeof layer / sizeof(void*);
  *own = &layer;
  return CL_SUCCESS;
}
