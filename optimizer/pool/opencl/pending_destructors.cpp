#include "optimizer/pool/opencl/pending_destructors.hpp"

namespace tactus::optimizer {
namespace {

struct Pending {
  Services& services;
  std::vector<Farewell> farewells;
  std::atomic<std::size_t> events_left;
};

void count_down(cl_event /*event*/, cl_int /*status*/, void* data) {
  auto* const pending = static_cast<Pending*>(data);
  if (--pending->events_left > 0) {
    return;
  }
  for (const Farewell& farewell : pending->farewells) {
    // OpenCL calls the last one first.
    for (auto last = farewell.destructors.rbegin(); last != farewell.destructors.rend(); ++last) {
      last->call(farewell.view.memory, last->data);
    }
    const std::lock_guard lock(pending->services.mutex);
    attempt([&] { farewell.spares->add(farewell.view); });
  }
  delete pending;
}

}  // namespace

void say_farewells(Services& services, std::vector<Farewell> farewells, const Waits& after) {
  auto* const pending = new Pending{services, std::move(farewells), after.size() + 1};
  for (const Shared<cl_event>& event : after) {
    if (services.next.clSetEventCallback(event.get(), CL_COMPLETE, count_down, pending) !=
        CL_SUCCESS) {
      --pending->events_left;
    }
  }
  count_down(nullptr, CL_COMPLETE, pending);
}

}  // namespace tactus::optimizer
