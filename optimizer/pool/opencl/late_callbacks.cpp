#include "optimizer/pool/opencl/late_callbacks.hpp"

#include <algorithm>

#include "core/base/retry.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"

namespace tactus::optimizer {

std::shared_ptr<void> LateCallbacks::add(cl_event event) {
  if (!is_on_ || services_.next.clRetainEvent(event) != CL_SUCCESS) {
    return nullptr;
  }
  Shared<cl_event> held(event, services_.next.clReleaseEvent);
  const std::lock_guard lock(services_.mutex);
  // Only when it is full, so that many callbacks in flight do not take quadratic time.
  if (pending_.size() == pending_.capacity()) {
    drop_returned();
    pending_.reserve(2 * pending_.size());
  }
  pending_.push_back({held, std::this_thread::get_id()});
  return held;
}

void LateCallbacks::drop_returned() {
  std::erase_if(pending_, [](const Pending& each) { return each.event.expired(); });
}

std::vector<std::weak_ptr<_cl_event>> LateCallbacks::find_due() {
  std::vector<std::weak_ptr<_cl_event>> due;
  std::unique_lock lock(services_.mutex);
  drop_returned();
  for (const Pending& each : pending_) {
    if (each.thread == std::this_thread::get_id()) {
      due.push_back(each.event);
    }
  }
  lock.unlock();
  // PoCL never calls the callbacks of an event that has failed.
  std::erase_if(due, [&](const auto& each) {
    const Shared<cl_event> event = each.lock();
    cl_int status = CL_QUEUED;
    if (event) {
      services_.next.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                    &status, nullptr);
    }
    return status != CL_COMPLETE;
  });
  return due;
}

void LateCallbacks::await() {
  using namespace std::chrono_literals;
  if (!is_on_ || is_in_callback || !std::exchange(has_waited, false)) {
    return;
  }
  auto due = find_due();
  const auto have_returned = [&] {
    std::erase_if(due, [](const auto& event) { return event.expired(); });
    return due.empty();
  };
  if (!retry_for(1s, 20us, have_returned)) {
    is_on_ = false;
    warn_once("a callback had not returned after 1 s, so requests no longer wait for callbacks");
  }
}

}  // namespace tactus::optimizer
