#pragma once

// A stand-in for libcuda.so.1, so that the hooks are tested without a GPU. It has the real
// driver's names and signatures, hands out addresses with no memory behind them, and runs nothing.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fake_cuda {

using Pointer = unsigned long long;

/// What a function handle points to.
struct Kernel {
  const char* name;
  std::vector<std::size_t> parameter_bytes;
};

/// CUipcMemHandle, which is passed by value.
struct SharedHandle {
  std::uint64_t words[8];
};

constexpr int invalid_value = 1;
constexpr int out_of_memory = 2;
constexpr std::uint64_t per_thread_default = 2;
/// An allocation of this size throws, as a library's callback inside the driver might.
constexpr std::size_t throwing_bytes = 666;

/// Prints the name of a wait, once the program has asked to be shown them.
void note(const char* wait);
void show_waits();

/// The one stream that belongs to a context of its own, whichever is current.
void* foreign_stream();
void* foreign_context();

}  // namespace fake_cuda

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using fake_cuda::Pointer;
int cuArrayCreate_v2(Pointer* array, const void* description);
int cuArrayDestroy(Pointer array);
int cuCtxDestroy_v2(void* context);
int cuCtxGetCurrent(void** context);
int cuCtxSetCurrent(void* context);
int cuCtxSynchronize();
int cuGetProcAddress_v2(const char* name, void** function, int version, std::uint64_t flags,
                        int* status);
int cuGraphLaunch(void* graph, void* stream);
int cuIpcOpenMemHandle_v2(Pointer* address, fake_cuda::SharedHandle handle, unsigned flags);
int cuLaunchKernel(const fake_cuda::Kernel* kernel, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                   unsigned shared_bytes, void* stream, void** arguments, void** extra);
int cuMemAlloc_v2(Pointer* address, std::size_t bytes);
int cuMemAllocAsync(Pointer* address, std::size_t bytes, void* stream);
int cuMemAllocManaged(Pointer* address, std::size_t bytes, unsigned flags);
int cuMemAllocPitch_v2(Pointer* address, std::size_t* pitch, std::size_t width, std::size_t height,
                       unsigned element_bytes);
int cuMemcpy(Pointer to, Pointer from, std::size_t bytes);
int cuMemcpyDtoH_v2(void* to, Pointer from, std::size_t bytes);
int cuMemcpyHtoD_v2(Pointer to, const void* from, std::size_t bytes);
int cuMemCreate(Pointer* handle, std::size_t bytes, const void* properties, std::uint64_t flags);
int cuMemFree_v2(Pointer address);
int cuMemFreeAsync(Pointer address, void* stream);
int cuMemFreeHost(void* address);
int cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags);
int cuMemHostRegister_v2(void* address, std::size_t bytes, unsigned flags);
int cuMemHostUnregister(void* address);
int cuMemMap(Pointer address, std::size_t bytes, std::size_t offset, Pointer handle,
             std::uint64_t flags);
int cuMemRelease(Pointer handle);
int cuMemsetD32_v2(Pointer address, unsigned value, std::size_t count);
int cuMemUnmap(Pointer address, std::size_t bytes);
int cuStreamSynchronize(void* stream);
int cuIpcGetMemHandle(fake_cuda::SharedHandle* handle, Pointer address);
int cuMemcpyDtoHAsync_v2(void* to, Pointer from, std::size_t bytes, void* stream);
int cuMemcpyHtoDAsync_v2(Pointer to, const void* from, std::size_t bytes, void* stream);
int cuMemGetAddressRange_v2(Pointer* start, std::size_t* bytes, Pointer address);
int cuLaunchHostFunc(void* stream, void (*function)(void*), void* data);
int cuStreamBeginCapture_v2(void* stream, int mode);
int cuStreamDestroy_v2(void* stream);
int cuStreamEndCapture(void* stream, void** graph);
int cuStreamQuery(void* stream);
int cuTensorMapEncodeIm2colWide(void* map, int, int, Pointer address, int, int, int, int, int, int,
                                int, int, int, int, int, int fill);
int cuTensorMapReplaceAddress(void* map, Pointer address);
int cuLaunchKernelEx(const void* settings, const fake_cuda::Kernel* kernel, void** arguments,
                     void** extra);
int cuMemPoolCreate(void** pool, const void* properties);
int cuTexObjectCreate(Pointer* texture, const void* resource, const void* sampling,
                      const void* view);
// Tactus knows neither of these. The second gives the sum of its arguments, some of which are
// passed on the stack and in floating-point registers.
int cuEGLStreamProducerPresentFrame();
int cuMemcpyWithAttributesAsync(int, int, int, int, int, int, int, int, int, double last);
}
// NOLINTEND(readability-identifier-naming)
