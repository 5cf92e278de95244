#pragma once

#include "optimizer/pool/opencl/block.hpp"
#include "optimizer/pool/opencl/queue_order.hpp"

namespace tactus::optimizer {

struct Destructor {
  void (*call)(cl_mem memory, void* data) = nullptr;
  void* data = nullptr;
};

/// The end of a kept view's time with the program. The driver does not see it, so the program's
/// destructor callbacks are ours to call. Only then may its handle be given out again.
struct Farewell {
  View view;
  std::vector<Destructor> destructors;
  std::shared_ptr<SpareViews> spares;
};

/// Carries them out in order once the events are complete; at once if there are none.
void say_farewells(Services& services, std::vector<Farewell> farewells, const Waits& after);

}  // namespace tactus::optimizer
