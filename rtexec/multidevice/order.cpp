#include "rtexec/multidevice/order.hpp"

#include <utility>

#include "core/base/clock.hpp"
#include "core/device/opencl/query.hpp"

namespace tactus::multidevice {

double Order::begin_command(const std::vector<Touch>& touches) {
  const auto order_lock = lock_launch_order();
  Nanoseconds spent{0};
  for (const Touch& touch : touches) {
    if (!touch.view->store().lacking(0, touch.needs).empty()) {
      const Nanoseconds start = monotonic_now();
      touch.view->bring_to_primary(touch.needs);
      spent += monotonic_now() - start;
    }
  }
  ++active_;
  return std::chrono::duration<double>(spent).count();
}

void Order::end_command(cl_command_queue queue, const std::vector<Touch>& touches,
                        bool is_accepted) {
  const auto order_lock = lock_launch_order();
  if (is_accepted) {
    const std::lock_guard lock(markers_mutex_);
    used_queues_.insert(queue);
    for (const Touch& touch : touches) {
      touch.view->store().written_on(0, touch.writes);
    }
  }
  // Last: if the above has run out of memory, no launch leaves the primary device again.
  --active_;
}

bool Order::mark(cl_command_queue queue, cl_uint count, const cl_event* waits) {
  cl_event& marker = markers_.emplace_back();
  if (calls_.clEnqueueMarkerWithWaitList(queue, count, waits, &marker) != CL_SUCCESS) {
    markers_.pop_back();
    return false;
  }
  return calls_.clFlush(queue) == CL_SUCCESS;
}

void Order::release_queue(cl_command_queue queue) {
  const std::lock_guard lock(markers_mutex_);
  std::erase_if(markers_, [&](cl_event marker) {
    const bool is_done =
        device::opencl::query<cl_int>(calls_.clGetEventInfo, marker,
                                      CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
    return is_done && calls_.clReleaseEvent(marker) == CL_SUCCESS;
  });
  end_epoch();
  if (used_queues_.erase(queue) > 0) {
    mark(queue, 0, nullptr);
  }
}

void Order::add_user_event(cl_event event) {
  const std::lock_guard lock(markers_mutex_);
  user_events_.insert(event);
}

void Order::remove_user_event(cl_event event) {
  const std::lock_guard lock(markers_mutex_);
  user_events_.erase(event);
}

bool Order::has_user_events() {
  const std::lock_guard lock(markers_mutex_);
  return !user_events_.empty();
}

std::unique_lock<std::mutex> Order::settle(cl_command_queue queue, cl_uint count,
                                           const cl_event* waits) {
  auto order_lock = lock_launch_order();
  std::unique_lock lock(markers_mutex_);
  // First, so that a repeat either sees it or is seen.
  end_epoch();
  if (active_ > 0 || !user_events_.empty()) {
    return {};
  }
  bool is_sound = (count == 0 && waits == nullptr) || mark(queue, count, waits);
  for (cl_command_queue used : std::exchange(used_queues_, {})) {
    is_sound = mark(used, 0, nullptr) && is_sound;
  }
  const std::vector<cl_event> markers = std::exchange(markers_, {});
  ++active_;
  lock.unlock();
  order_lock.unlock();
  for (cl_event marker : markers) {
    is_sound = calls_.clWaitForEvents(1, &marker) == CL_SUCCESS && is_sound;
    calls_.clReleaseEvent(marker);
  }
  order_lock.lock();
  lock.lock();
  end_epoch();
  if (--active_ > 0 || !used_queues_.empty() || !markers_.empty() || !is_sound) {
    order_lock.unlock();
  }
  return order_lock;
}

}  // namespace tactus::multidevice
