#pragma once

#include "optimizer/pool/opencl/block.hpp"
#include "optimizer/pool/opencl/queue_order.hpp"

namespace tactus::optimizer {

struct Destructor {
  void (*call)(cl_mem memory, void* data) = nullptr;
  void* data = nullptr;
};

/// The callbacks of a sub-buffer that the program has released and the pool keeps cached. The
/// driver sees no release, so they are ours to call. Only then may the handle be given out again.
struct PendingDestructors {
  View view;
  std::vector<Destructor> destructors;
  std::shared_ptr<SpareViews> spares;
};

/// Calls them in order once the events are complete; at once if there are none.
void call_destructors(Services& services, std::vector<PendingDestructors> pending,
                      const Waits& after);

}  // namespace tactus::optimizer
