// The part of the fake driver that only a pool needs.

#include <cstdio>
#include <span>

#include "core/interpose/cuda/abi.hpp"
#include "tests/fake_cuda/driver.hpp"

namespace {

bool is_showing = false;

int noted(const char* wait) {
  fake_cuda::note(wait);
  return 0;
}

}  // namespace

void* fake_cuda::foreign_context() {
  static int context = 0;
  return &context;
}

void* fake_cuda::foreign_stream() {
  static int stream = 0;
  return &stream;
}

void fake_cuda::show_waits() {
  is_showing = true;
}

void fake_cuda::note(const char* wait) {
  if (is_showing) {
    std::printf("%s ", wait);
  }
}

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {

int cuCtxSynchronize() {
  return noted("wait");
}
int cuEventSynchronize(void*) {
  return noted("wait-for-mark");
}
int cuEventRecord(void*, void*) {
  return noted("mark");
}
int cuEventCreate(void** event, unsigned) {
  *event = &is_showing;
  return 0;
}
int cuDeviceGetAttribute(int* value, int key, int) {
  constexpr int texture_alignment_key = 14;
  *value = key == texture_alignment_key ? 512 : 0;
  return 0;
}
int cuMemGetAddressRange_v2(Pointer*, std::size_t*, Pointer address) {
  constexpr int not_found = 500;
  return address >> 40 == 0 ? not_found : 0;
}
int cuCtxPushCurrent_v2(void*) {
  return 0;
}
int cuCtxPopCurrent_v2(void**) {
  return 0;
}
int cuIpcGetMemHandle(fake_cuda::SharedHandle*, Pointer) {
  return 0;
}
int cuMemcpyDtoHAsync_v2(void*, Pointer, std::size_t, void*) {
  return 0;
}
int cuMemcpyHtoDAsync_v2(Pointer, const void*, std::size_t, void*) {
  return 0;
}
int cuLaunchHostFunc(void*, void (*)(void*), void*) {
  return 0;
}
int cuStreamBeginCapture_v2(void*, int) {
  return 0;
}
int cuStreamDestroy_v2(void*) {
  return 0;
}
int cuStreamEndCapture(void*, void**) {
  return 0;
}
int cuStreamGetCtx(void* stream, void** context) {
  *context = fake_cuda::foreign_context();
  return stream == fake_cuda::foreign_stream() ? 0 : fake_cuda::invalid_value;
}
int cuStreamQuery(void*) {
  return 0;
}
int cuLaunchKernelEx(const void* given, const fake_cuda::Kernel*, void**, void**) {
  constexpr int programmatic_serialisation = 6;
  const auto& settings = *static_cast<const tactus::cuda::LaunchSettings*>(given);
  for (const auto& attribute : std::span(settings.attributes, settings.attribute_count)) {
    if (attribute.id == programmatic_serialisation && attribute.value[0] != 0) {
      fake_cuda::note("overlap");
    }
  }
  return 0;
}
int cuMemPoolCreate(void**, const void*) {
  return 0;
}
int cuTexObjectCreate(Pointer*, const void*, const void*, const void*) {
  return 0;
}
int cuEGLStreamProducerPresentFrame() {
  return 0;
}
int cuMemcpyWithAttributesAsync(int a, int b, int c, int d, int e, int f, int g, int h, int i,
                                double last) {
  return a + b + c + d + e + f + g + h + i + static_cast<int>(last);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
