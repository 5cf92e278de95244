#pragma once

#include <thread>
#include <vector>

#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// A plan with headroom counts on a callback's releases soon after the host has waited for its
/// event, but on a busy machine the driver's thread may be any amount late. So in a strict run a
/// thread's first request after a wait also waits for the callbacks that this thread has set. It
/// would be too late once a request finds no room: OpenCV's callback leaves the release to its next
/// allocation. Call it without the mutex.
class LateCallbacks {
 public:
  explicit LateCallbacks(Services& services) : services_(services) {}

  /// The callback on this event counts as pending for as long as the result is held.
  std::shared_ptr<void> add(cl_event event);

  static void note_wait() {
    has_waited = true;
  }

  void await();

 private:
  struct Pending {
    std::weak_ptr<_cl_event> event;
    std::thread::id thread;
  };

  void drop_returned();
  /// Those of this thread whose events are complete.
  std::vector<std::weak_ptr<_cl_event>> find_due();

  static inline thread_local bool has_waited = false;
  Services& services_;
  std::vector<Pending> pending_;
  std::atomic<bool> is_on_{services_.ledger.settings().strict && services_.ledger.has_headroom()};
};

}  // namespace tactus::optimizer
