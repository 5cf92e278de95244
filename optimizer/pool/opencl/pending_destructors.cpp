#include "optimizer/pool/opencl/pending_destructors.hpp"

namespace tactus::optimizer {
namespace {

struct Countdown {
  Services& services;
  std::vector<PendingDestructors> pending;
  std::atomic<std::size_t> events_left;
};

void count_down(cl_event /*event*/, cl_int /*status*/, void* data) {
  auto* const countdown = static_cast<Countdown*>(data);
  if (--countdown->events_left > 0) {
    return;
  }
  for (const PendingDestructors& released : countdown->pending) {
    // OpenCL calls the last one first.
    for (auto last = released.destructors.rbegin(); last != released.destructors.rend(); ++last) {
      last->call(released.view.memory, last->data);
    }
    const std::lock_guard lock(countdown->services.mutex);
    attempt([&] { released.spares->add(released.view); });
  }
  delete countdown;
}

}  // namespace

void call_destructors(Services& services, std::vector<PendingDestructors> pending,
                      const Waits& after) {
  auto* const countdown = new Countdown{services, std::move(pending), after.size() + 1};
  for (const Shared<cl_event>& event : after) {
    if (services.next.clSetEventCallback(event.get(), CL_COMPLETE, count_down, countdown) !=
        CL_SUCCESS) {
      --countdown->events_left;
    }
  }
  count_down(nullptr, CL_COMPLETE, countdown);
}

}  // namespace tactus::optimizer
