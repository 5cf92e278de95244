#include "core/device/opencl/queue.hpp"

#include <algorithm>
#include <utility>

#include "core/device/opencl/command_buffer.hpp"
#include "core/device/opencl/memory.hpp"
#include "core/device/opencl/program.hpp"
#include "core/device/polling.hpp"

namespace tactus::device::opencl {
namespace {

void drop_event(cl_event& event) noexcept {
  if (event != nullptr) {
    api().clReleaseEvent(std::exchange(event, nullptr));
  }
}

}  // namespace

OpenclQueue::OpenclQueue(cl_context context, const FoundDevice& device,
                         cl_command_queue_properties properties)
    : device_(device), forgets_flushed_(device.info.platform == "rusticl") {
  cl_int code = CL_SUCCESS;
  handle_ = api().clCreateCommandQueue(context, device.handle, properties, &code);
  check("clCreateCommandQueue", code);
}

OpenclQueue::~OpenclQueue() {
  // Commands in flight may still point at host memory that is about to go.
  static_cast<void>(finish());
  drop_event(watched_);
  std::ranges::for_each(marks_, drop_event);
  api().clReleaseCommandQueue(handle_);
}

Status OpenclQueue::write(Buffer& to, std::size_t offset,
                          std::span<const std::byte> from) noexcept {
  cl_mem memory = static_cast<OpenclBuffer&>(to).handle();
  return status_of("clEnqueueWriteBuffer",
                   api().clEnqueueWriteBuffer(handle_, memory, CL_FALSE, offset, from.size(),
                                              from.data(), 0, nullptr, event_slot()));
}

Status OpenclQueue::read(Buffer& from, std::size_t offset, std::span<std::byte> to,
                         Wait wait) noexcept {
  cl_mem memory = static_cast<OpenclBuffer&>(from).handle();
  const cl_bool blocking = wait == Wait::yes ? CL_TRUE : CL_FALSE;
  return status_of("clEnqueueReadBuffer",
                   api().clEnqueueReadBuffer(handle_, memory, blocking, offset, to.size(),
                                             to.data(), 0, nullptr, event_slot()));
}

Status OpenclQueue::launch(Kernel& kernel, const Range& range) noexcept {
  const std::size_t* const local = range.local[0] == 0 ? nullptr : range.local.data();
  return status_of("clEnqueueNDRangeKernel",
                   api().clEnqueueNDRangeKernel(
                       handle_, static_cast<OpenclKernel&>(kernel).handle(), range.dimensions,
                       range.offset.data(), range.global.data(), local, 0, nullptr, event_slot()));
}

Status OpenclQueue::flush() noexcept {
  return status_of("clFlush", api().clFlush(handle_));
}

Status OpenclQueue::finish() noexcept {
  // Rusticl 22.3 returns at once after a clFlush, unless there is a new command to wait for.
  if (forgets_flushed_) {
    const cl_int code = api().clEnqueueMarkerWithWaitList(handle_, 0, nullptr, nullptr);
    if (code != CL_SUCCESS) {
      return status_of("clEnqueueMarkerWithWaitList", code);
    }
  }
  return status_of("clFinish", api().clFinish(handle_));
}

void OpenclQueue::watch_next() noexcept {
  drop_event(watched_);
  watches_next_ = true;
}

cl_event* OpenclQueue::event_slot() noexcept {
  return std::exchange(watches_next_, false) ? &watched_ : nullptr;
}

Progress OpenclQueue::await(Nanoseconds until) noexcept {
  if (until == never) {
    return Progress::after(finish());
  }
  return poll_until(until, device_.info.type == DeviceType::cpu, [&]() -> Progress {
    cl_int state = CL_QUEUED;
    const cl_int code = api().clGetEventInfo(watched_, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                             sizeof state, &state, nullptr);
    if (code != CL_SUCCESS) {
      return {status_of("clGetEventInfo", code)};
    }
    // A command that has failed has its error for a state.
    return {status_of("a command", std::min(state, CL_SUCCESS)), state == CL_COMPLETE};
  });
}

std::unique_ptr<Recording> OpenclQueue::record(std::span<const Launch> launches) {
  return std::make_unique<CommandBuffer>(device_, handle_, launches);
}

Status OpenclQueue::replay(Recording& recording) noexcept {
  return static_cast<CommandBuffer&>(recording).enqueue(event_slot());
}

void* OpenclQueue::native() const noexcept {
  return handle_;
}

Status OpenclQueue::mark(Mark which) noexcept {
  cl_event& event = marks_[static_cast<std::size_t>(which)];
  drop_event(event);
  const cl_int code = api().clEnqueueMarkerWithWaitList(handle_, 0, nullptr, &event);
  cl_event* const watched = event_slot();
  if (code != CL_SUCCESS || watched == nullptr) {
    return status_of("clEnqueueMarkerWithWaitList", code);
  }
  const cl_int retained = api().clRetainEvent(event);
  *watched = retained == CL_SUCCESS ? event : nullptr;
  return status_of("clRetainEvent", retained);
}

std::optional<Nanoseconds> OpenclQueue::marked_time() noexcept {
  const auto time_of = [](cl_event event) {
    return query<cl_ulong>(api().clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END);
  };
  const cl_ulong start = time_of(marks_.front());
  const cl_ulong end = time_of(marks_.back());
  // A driver without a clock answers with zeros.
  return start == 0 || end < start ? std::nullopt : std::optional(Nanoseconds(end - start));
}

cl_command_queue OpenclQueue::handle() const noexcept {
  return handle_;
}

}  // namespace tactus::device::opencl
