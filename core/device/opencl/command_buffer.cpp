#include "core/device/opencl/command_buffer.hpp"

#include "core/base/fail.hpp"
#include "core/device/opencl/program.hpp"

namespace tactus::device::opencl {
namespace {

using SyncPoint = cl_uint;

constexpr cl_ulong flags_key = 0x1293;
constexpr cl_ulong simultaneous_use = 1;

template <typename Function>
void look_up(const FoundDevice& device, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(
      api().clGetExtensionFunctionAddressForPlatform(device.platform, name));
  if (function == nullptr) {
    fail("the driver has no command buffers");
  }
}

}  // namespace

CommandBuffer::CommandBuffer(const FoundDevice& device, cl_command_queue queue,
                             std::span<const Launch> launches) {
  if (query_text(api().clGetDeviceInfo, device.handle, CL_DEVICE_EXTENSIONS)
          .find("cl_khr_command_buffer") == std::string::npos) {
    fail("the driver has no command buffers");
  }
  Handle (*create)(cl_uint, const cl_command_queue*, const cl_ulong*, cl_int*) = nullptr;
  cl_int (*release)(Handle) = nullptr;
  cl_int (*finalise)(Handle) = nullptr;
  cl_int (*add_launch)(Handle, cl_command_queue, const cl_ulong*, cl_kernel, cl_uint,
                       const std::size_t*, const std::size_t*, const std::size_t*, cl_uint,
                       const SyncPoint*, SyncPoint*, void**) = nullptr;
  look_up(device, "clCreateCommandBufferKHR", create);
  look_up(device, "clReleaseCommandBufferKHR", release);
  look_up(device, "clFinalizeCommandBufferKHR", finalise);
  look_up(device, "clCommandNDRangeKernelKHR", add_launch);
  look_up(device, "clEnqueueCommandBufferKHR", enqueue_);

  // A driver may count the last replay as pending for a moment after the wait for it has ended.
  constexpr std::array<cl_ulong, 3> properties{flags_key, simultaneous_use, 0};
  cl_int code = CL_SUCCESS;
  Handle handle = create(1, &queue, properties.data(), &code);
  if (handle == nullptr) {
    handle = create(1, &queue, nullptr, &code);
  }
  check("clCreateCommandBufferKHR", code);
  handle_ = {handle, release};

  // Early versions of the extension order nothing by themselves.
  std::optional<SyncPoint> previous;
  for (const auto& [kernel, range] : launches) {
    SyncPoint point = 0;
    check("clCommandNDRangeKernelKHR",
          add_launch(handle, nullptr, nullptr, static_cast<OpenclKernel*>(kernel)->handle(),
                     range.dimensions, range.offset.data(), range.global.data(),
                     range.local[0] == 0 ? nullptr : range.local.data(), previous ? 1 : 0,
                     previous ? &*previous : nullptr, &point, nullptr));
    previous = point;
  }
  check("clFinalizeCommandBufferKHR", finalise(handle));
}

Status CommandBuffer::enqueue(cl_event* event) const noexcept {
  return status_of("clEnqueueCommandBufferKHR",
                   enqueue_(0, nullptr, handle_.get(), 0, nullptr, event));
}

}  // namespace tactus::device::opencl
