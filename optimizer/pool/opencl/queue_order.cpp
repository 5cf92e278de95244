#include "optimizer/pool/opencl/queue_order.hpp"

#include <algorithm>

#include "core/device/opencl/query.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::query;

/// The oldest marker at or after `command`. A newer one may stand behind a user event that the
/// program sets only after the command that would wait for it.
Shared<cl_event> marker_after(const QueueState& queue, std::uint64_t command) {
  const auto found = std::ranges::find_if(
      queue.markers, [&](const QueueState::Marker& marker) { return marker.command >= command; });
  return found == queue.markers.end() ? nullptr : found->event;
}

}  // namespace

std::shared_ptr<QueueState> QueueOrder::adopt(cl_command_queue queue) {
  const auto properties = query<cl_command_queue_properties>(services_.next.clGetCommandQueueInfo,
                                                             queue, CL_QUEUE_PROPERTIES);
  auto state = std::make_shared<QueueState>();
  state->in_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  state->handle = Shared<cl_command_queue>(queue, services_.next.clReleaseCommandQueue);
  const std::lock_guard lock(services_.mutex);
  queues_.push_back(state);
  return state;
}

void QueueOrder::abandon(QueueState& queue) {
  std::unique_lock lock(services_.mutex);
  const std::uint64_t last = queue.submitted;
  lock.unlock();
  mark(queue, last);
  lock.lock();
  const Shared<cl_command_queue> handle = std::move(queue.handle);
  lock.unlock();
  // A program may make queues without end and no buffers, at which they are also polled.
  poll();
}

void QueueOrder::mark(QueueState& queue, std::uint64_t command) {
  Shared<cl_command_queue> handle;
  std::uint64_t covered = 0;
  {
    const std::lock_guard lock(services_.mutex);
    const bool marked = !queue.markers.empty() && queue.markers.back().command >= command;
    if (queue.completed >= command || marked || !queue.handle) {
      return;
    }
    handle = queue.handle;
    covered = queue.submitted;
  }
  cl_event event = nullptr;
  if (services_.next.clEnqueueMarkerWithWaitList(handle.get(), 0, nullptr, &event) != CL_SUCCESS) {
    drain(queue, handle, covered);
    return;
  }
  // Flushed, because waiting from another queue for a command that was never sent would hang.
  services_.next.clFlush(handle.get());
  const Shared<cl_event> marker(event, services_.next.clReleaseEvent);
  const std::lock_guard lock(services_.mutex);
  queue.markers.push_back({covered, marker});
}

void QueueOrder::mark(const FenceSet& fences) {
  for (const Fence& fence : fences.fences()) {
    mark(static_cast<QueueState&>(*fence.timeline), fence.command);
  }
}

FenceSet QueueOrder::svm_uses() {
  FenceSet uses;
  const std::lock_guard lock(services_.mutex);
  for (const std::shared_ptr<QueueState>& queue : queues_) {
    uses.add(Fence{queue, queue->last_svm_use});
  }
  return uses;
}

// The last resort, when there is no marker to wait for.
void QueueOrder::drain(QueueState& queue, const Shared<cl_command_queue>& handle,
                       std::uint64_t command) {
  if (handle) {
    services_.next.clFinish(handle.get());
  }
  const std::lock_guard lock(services_.mutex);
  queue.completed = std::max(queue.completed, command);
}

void QueueOrder::poll() {
  std::vector<std::shared_ptr<QueueState>> marked;
  {
    const std::lock_guard lock(services_.mutex);
    std::erase_if(queues_,
                  [](const auto& queue) { return !queue->handle && queue->markers.empty(); });
    std::ranges::copy_if(queues_, std::back_inserter(marked),
                         [](const auto& queue) { return !queue->markers.empty(); });
  }
  for (const auto& queue : marked) {
    poll(*queue);
  }
}

void QueueOrder::poll(QueueState& queue) {
  for (;;) {
    QueueState::Marker oldest;
    {
      const std::lock_guard lock(services_.mutex);
      if (queue.markers.empty()) {
        return;
      }
      oldest = queue.markers.front();
    }
    cl_int status = CL_QUEUED;
    const auto ask = [&] {
      return services_.next.clGetEventInfo(oldest.event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                           sizeof status, &status, nullptr);
    };
    // This may be the last poll, and a marker of unknown state keeps the whole pool.
    if (ask() != CL_SUCCESS) {
      ask();
    }
    if (status > CL_COMPLETE) {
      return;
    }
    const std::lock_guard lock(services_.mutex);
    // A marker that failed says nothing of the commands before it: some may still be running.
    if (status == CL_COMPLETE) {
      queue.completed = std::max(queue.completed, oldest.command);
    }
    if (!queue.markers.empty() && queue.markers.front().event == oldest.event) {
      queue.markers.pop_front();
    }
  }
}

bool QueueOrder::idle() {
  poll();
  const std::lock_guard lock(services_.mutex);
  return std::ranges::all_of(queues_, [](const auto& queue) { return queue->markers.empty(); });
}

Waits QueueOrder::waits_for(const FenceSet& fences, const QueueState* queue) {
  Waits waits;
  for (const Fence& fence : fences.fences()) {
    auto& other = static_cast<QueueState&>(*fence.timeline);
    if (&other == queue && other.in_order) {
      continue;
    }
    poll(other);
    std::unique_lock lock(services_.mutex);
    if (fence.passed()) {
      continue;
    }
    const Shared<cl_event> marker = marker_after(other, fence.command);
    const Shared<cl_command_queue> handle = other.handle;
    lock.unlock();
    if (marker) {
      waits.push_back(marker);
    } else {
      drain(other, handle, fence.command);
    }
  }
  return waits;
}

}  // namespace tactus::optimizer
