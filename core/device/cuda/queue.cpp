#include "core/device/cuda/queue.hpp"

#include "core/base/fail.hpp"
#include "core/device/cuda/memory.hpp"
#include "core/device/cuda/program.hpp"
#include "core/device/polling.hpp"

namespace tactus::device::cuda {
namespace {

constexpr unsigned stream_non_blocking = 0x1;

// The driver would let a copy run on into a neighbour in the same pool.
bool is_inside(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  return offset <= buffer.size() && bytes <= buffer.size() - offset;
}

Pointer address_in(Buffer& buffer, std::size_t offset) {
  return static_cast<CudaBuffer&>(buffer).pointer() + offset;
}

class Graph final : public Recording {
 public:
  Graph(const Context& context, GraphHandle graph) : context_(context) {
    const Result code = driver().instantiate_graph(&handle_, graph, 0);
    driver().destroy_graph(graph);
    check("cuGraphInstantiate", code);
  }

  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  ~Graph() override {
    const Current current(context_);
    driver().destroy_ready_graph(handle_);
  }

  ReadyGraphHandle handle() const noexcept {
    return handle_;
  }

 private:
  const Context& context_;
  ReadyGraphHandle handle_ = nullptr;
};

}  // namespace

CudaQueue::CudaQueue(const Context& context) : context_(context) {
  const Current current(context_);
  check("cuStreamCreate", driver().create_stream(&handle_, stream_non_blocking));
}

CudaQueue::~CudaQueue() {
  const Current current(context_);
  // Commands in flight may still point at host memory that is about to go.
  driver().synchronise_stream(handle_);
  driver().destroy_stream(handle_);
}

Status CudaQueue::write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept {
  if (!is_inside(to, offset, from.size())) {
    return {"cuMemcpyHtoDAsync", "the copy goes outside the buffer"};
  }
  const Current current(context_);
  return status_of("cuMemcpyHtoDAsync", driver().copy_to_device(address_in(to, offset), from.data(),
                                                                from.size(), handle_));
}

Status CudaQueue::read(Buffer& from, std::size_t offset, std::span<std::byte> to,
                       Wait wait) noexcept {
  if (!is_inside(from, offset, to.size())) {
    return {"cuMemcpyDtoHAsync", "the copy goes outside the buffer"};
  }
  const Current current(context_);
  const Result code =
      driver().copy_to_host(to.data(), address_in(from, offset), to.size(), handle_);
  return code == success && wait == Wait::yes ? finish() : status_of("cuMemcpyDtoHAsync", code);
}

Status CudaQueue::launch(Kernel& kernel, const Range& range) noexcept {
  const Current current(context_);
  return static_cast<CudaKernel&>(kernel).launch(handle_, range);
}

Status CudaQueue::flush() noexcept {
  // On Linux the driver submits each command as it is given.
  return {};
}

Status CudaQueue::finish() noexcept {
  const Current current(context_);
  return status_of("cuStreamSynchronize", driver().synchronise_stream(handle_));
}

Progress CudaQueue::await(Nanoseconds until) noexcept {
  if (until == never) {
    return Progress::after(finish());
  }
  const Current current(context_);
  return poll_until(until, false, [&] {
    const Result code = driver().query_stream(handle_);
    return code == error_not_ready ? Progress{} : Progress::after(status_of("cuStreamQuery", code));
  });
}

std::unique_ptr<Recording> CudaQueue::record(std::span<const Launch> launches) {
  constexpr int this_thread_only = 1;
  if (driver().instantiate_graph == nullptr) {
    fail("graphs need the driver of CUDA 11.4 or later");
  }
  const Current current(context_);
  check("cuStreamBeginCapture", driver().begin_capture(handle_, this_thread_only));
  Status status;
  for (const auto& [kernel, range] : launches) {
    status = status.ok() ? launch(*kernel, range) : status;
  }
  GraphHandle graph = nullptr;
  check("cuStreamEndCapture", driver().end_capture(handle_, &graph));
  auto recording = std::make_unique<Graph>(context_, graph);
  device::check(status);
  return recording;
}

Status CudaQueue::replay(Recording& recording) noexcept {
  const Current current(context_);
  return status_of("cuGraphLaunch",
                   driver().launch_graph(static_cast<Graph&>(recording).handle(), handle_));
}

StreamHandle CudaQueue::handle() const noexcept {
  return handle_;
}

}  // namespace tactus::device::cuda
