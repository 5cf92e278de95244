#include "core/device/opencl/locator.hpp"

#include <thread>

#include "core/base/clock.hpp"

namespace tactus::device::opencl {
namespace {

constexpr const char* buffer_source = R"(
__kernel void use(__global char* buffer, __global ulong* answer) {
  *answer = (ulong)buffer;
})";

constexpr const char* image_source = R"(
__kernel void use(__read_only image2d_t image, __global ulong* answer) {
  *answer = read_imageui(image, (int2)(0, 0)).x;
})";

/// A driver's thread may hold a buffer a little longer than its commands run. Were that the last
/// reference, the buffer would be freed at a moment that the probe cannot see.
void await_last_reference(cl_mem memory) {
  const Nanoseconds give_up = monotonic_now() + std::chrono::milliseconds(200);
  while (query<cl_uint>(api().clGetMemObjectInfo, memory, CL_MEM_REFERENCE_COUNT) > 1 &&
         monotonic_now() < give_up) {
    std::this_thread::yield();
  }
}

}  // namespace

// On a CPU a kernel would do too, but its compiler would churn the heap that is being probed.
bool Locator::maps_buffers() const {
  return device_.info().type == DeviceType::cpu;
}

void Locator::prepare(MemoryKind kind) {
  if (maps_buffers()) {
    return;
  }
  std::unique_ptr<Kernel>& kernel =
      kernels_[kind == MemoryKind::host_pointer ? MemoryKind::device : kind];
  if (kernel) {
    return;
  }
  if (!answer_) {
    constexpr std::array<std::byte, sizeof(std::uint64_t)> zeros{};
    answer_ = device_.allocate(zeros.size(), MemoryKind::device);
    device::check(queue_.write(*answer_, 0, zeros));
    device::check(queue_.finish());
  }
  kernel =
      device_.compile(kind == MemoryKind::image ? image_source : buffer_source, "")->kernel("use");
  kernel->set_buffer(1, *answer_);
}

std::optional<std::uint64_t> Locator::locate(OpenclBuffer& buffer) {
  const auto* const region = dynamic_cast<SvmRegion*>(&buffer);
  const bool is_image = dynamic_cast<Image*>(&buffer) != nullptr;
  if (maps_buffers()) {
    return region != nullptr ? reinterpret_cast<std::uintptr_t>(region->address())
                             : map(buffer, is_image);
  }
  const MemoryKind unless_image = region != nullptr ? MemoryKind::svm : MemoryKind::device;
  const MemoryKind kind = is_image ? MemoryKind::image : unless_image;
  prepare(kind);
  const std::uint64_t answer = run(*kernels_[kind], buffer);
  return is_image ? std::nullopt : std::optional(answer);
}

std::uint64_t Locator::map(OpenclBuffer& buffer, bool is_image) {
  cl_int code = CL_SUCCESS;
  void* address = nullptr;
  if (is_image) {
    constexpr std::array<std::size_t, 3> origin{0, 0, 0};
    constexpr std::array<std::size_t, 3> one_pixel{1, 1, 1};
    std::size_t row_pitch = 0;
    address = api().clEnqueueMapImage(queue_.handle(), buffer.handle(), CL_TRUE, CL_MAP_READ,
                                      origin.data(), one_pixel.data(), &row_pitch, nullptr, 0,
                                      nullptr, nullptr, &code);
  } else {
    address = api().clEnqueueMapBuffer(queue_.handle(), buffer.handle(), CL_TRUE, CL_MAP_READ, 0, 1,
                                       0, nullptr, nullptr, &code);
  }
  check(is_image ? "clEnqueueMapImage" : "clEnqueueMapBuffer", code);
  check("clEnqueueUnmapMemObject", api().clEnqueueUnmapMemObject(queue_.handle(), buffer.handle(),
                                                                 address, 0, nullptr, nullptr));
  device::check(queue_.finish());
  await_last_reference(buffer.handle());
  return reinterpret_cast<std::uintptr_t>(address);
}

std::uint64_t Locator::run(Kernel& kernel, OpenclBuffer& buffer) {
  std::uint64_t answer = 0;
  kernel.set_buffer(0, buffer);
  device::check(queue_.launch(kernel, Range{}));
  device::check(queue_.read(*answer_, 0, std::as_writable_bytes(std::span(&answer, 1)), Wait::yes));
  return answer;
}

}  // namespace tactus::device::opencl
