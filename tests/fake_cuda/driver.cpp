#include "tests/fake_cuda/driver.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>

using fake_cuda::invalid_value;
using fake_cuda::Kernel;

namespace {

int allocate(Pointer* address, std::size_t bytes) {
  constexpr std::size_t granularity = 512;
  static std::atomic<Pointer> next{Pointer{1} << 40};
  if (address == nullptr || bytes == 0) {
    return invalid_value;
  }
  if (bytes >> 36 != 0) {
    return fake_cuda::out_of_memory;
  }
  if (bytes == fake_cuda::throwing_bytes) {
    throw std::runtime_error("from inside the driver");
  }
  *address = next.fetch_add((bytes + granularity - 1) / granularity * granularity);
  return 0;
}

int first_context = 0;
void* current_context = &first_context;

int need(bool is_valid) {
  return is_valid ? 0 : invalid_value;
}

/// A later version of cuMemAllocManaged, with arguments that Tactus cannot know.
int allocate_in_a_new_way() {
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {

int cuCtxGetCurrent(void** context) {
  *context = current_context;
  return 0;
}

int cuCtxSetCurrent(void* context) {
  current_context = context;
  return 0;
}

int cuDeviceGetName(char* name, int room, int /*device*/) {
  std::snprintf(name, room, "fake card");
  return 0;
}

int cuFuncGetName(const char** name, const Kernel* kernel) {
  *name = kernel->name;
  return 0;
}

int cuFuncGetParamInfo(const Kernel* kernel, std::size_t index, std::size_t* /*offset*/,
                       std::size_t* bytes) {
  if (index >= kernel->parameter_bytes.size()) {
    return invalid_value;
  }
  *bytes = kernel->parameter_bytes[index];
  return 0;
}

int cuPointerGetAttributes(unsigned, const int*, void** values, Pointer address) {
  constexpr unsigned device_type = 2;
  *static_cast<unsigned*>(values[0]) = address >> 45 == 0 ? device_type : 0;
  return 0;
}

int cuMemAlloc_v2(Pointer* address, std::size_t bytes) {
  return allocate(address, bytes);
}
int cuMemAllocAsync(Pointer* address, std::size_t bytes, void*) {
  return allocate(address, bytes);
}
int cuMemAllocManaged(Pointer* address, std::size_t bytes, unsigned) {
  return allocate(address, bytes);
}
int cuMemCreate(Pointer* handle, std::size_t bytes, const void*, std::uint64_t) {
  return allocate(handle, bytes);
}

int cuArrayCreate_v2(Pointer* array, const void*) {
  return allocate(array, 1);
}
int cuArray3DCreate_v2(Pointer* array, const void*) {
  return allocate(array, 1);
}
int cuArrayDestroy(Pointer array) {
  return need(array != 0);
}

int cuMemAllocPitch_v2(Pointer* address, std::size_t* pitch, std::size_t width, std::size_t height,
                       unsigned) {
  *pitch = (width + 511) / 512 * 512;
  return allocate(address, *pitch * height);
}

int cuMemHostAlloc(void** address, std::size_t bytes, unsigned) {
  *address = std::calloc(bytes, 1);
  return 0;
}

int cuMemFreeHost(void* address) {
  std::free(address);
  return 0;
}

int cuTensorMapReplaceAddress(void* map, Pointer address) {
  return need(map != nullptr && address != 0);
}

// These three show that every argument has come through, those on the stack too.
int cuTensorMapEncodeIm2colWide(void*, int, int, Pointer, int, int, int, int, int, int, int, int,
                                int, int, int, int fill) {
  return need(fill == 77);
}

int cuIpcOpenMemHandle_v2(Pointer* address, fake_cuda::SharedHandle handle, unsigned flags) {
  *address = handle.words[0] + handle.words[7] + flags;
  return 0;
}

int cuLaunchKernel(const Kernel* kernel, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned block_z, unsigned, void*, void** arguments, void** extra) {
  return need(kernel != nullptr && block_z == 1 && (arguments == nullptr) != (extra == nullptr));
}

int cuCtxDestroy_v2(void* context) {
  return need(context != nullptr);
}
int cuGraphLaunch(void*, void*) {
  return 0;
}
int cuMemcpy(Pointer to, Pointer from, std::size_t) {
  return need(to != 0 && from != 0);
}
int cuMemcpyDtoH_v2(void* to, Pointer from, std::size_t) {
  return need(to != nullptr && from != 0);
}
int cuMemcpyHtoD_v2(Pointer to, const void* from, std::size_t) {
  return need(to != 0 && from != nullptr);
}
int cuMemFree_v2(Pointer address) {
  fake_cuda::note("free");
  return need(address % 512 == 0);
}
int cuMemFreeAsync(Pointer, void*) {
  return 0;
}
int cuMemHostRegister_v2(void* address, std::size_t, unsigned) {
  return need(address != nullptr);
}
int cuMemHostUnregister(void*) {
  return 0;
}
int cuMemMap(Pointer, std::size_t, std::size_t, Pointer, std::uint64_t) {
  return 0;
}
int cuMemRelease(Pointer) {
  return 0;
}
int cuMemsetD32_v2(Pointer address, unsigned, std::size_t) {
  return need(address != 0);
}
int cuMemUnmap(Pointer, std::size_t) {
  return 0;
}
int cuStreamSynchronize(void*) {
  return 0;
}

// A result of its own, so that a test can tell which variant was called.
int cuMemsetD32_v2_ptds(Pointer, unsigned value, std::size_t) {
  return static_cast<int>(value);
}

int cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags, int*) {
  const auto address = [](auto* typed) { return reinterpret_cast<void*>(typed); };
  const bool per_thread = (flags & fake_cuda::per_thread_default) != 0;
  const std::map<std::string, void*> functions{
      {"cuGetProcAddress", address(cuGetProcAddress_v2)},
      {"cuMemAlloc", address(cuMemAlloc_v2)},
      {"cuMemAllocManaged",
       version > 13000 ? address(allocate_in_a_new_way) : address(cuMemAllocManaged)},
      {"cuMemsetD32", per_thread ? address(cuMemsetD32_v2_ptds) : address(cuMemsetD32_v2)},
      {"cuMemcpyWithAttributesAsync", address(cuMemcpyWithAttributesAsync)},
      {"cuMemFree", address(cuMemFree_v2)}};
  if (name == nullptr || function == nullptr) {
    return invalid_value;
  }
  const auto found = functions.find(name);
  *function = found == functions.end() ? nullptr : found->second;
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
