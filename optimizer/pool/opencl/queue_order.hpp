#pragma once

#include <deque>
#include <vector>

#include "optimizer/pool/hazards.hpp"
#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// A command queue's timeline. OpenCL makes a point on it visible to other queues, and to us, by
/// a marker: an event that completes after all that was enqueued before it.
struct QueueState : Timeline {
  struct Marker {
    std::uint64_t command = 0;
    Shared<cl_event> event;
  };

  /// Holds the program's first reference, so that the queue cannot vanish while we mark it. Empty
  /// once the program has released its last.
  Shared<cl_command_queue> handle;
  unsigned references = 1;
  bool in_order = true;
  /// The number of its last command that named shared virtual memory.
  std::uint64_t last_svm_use = 0;
  std::deque<Marker> markers;
};

/// The events that a command has to wait for, kept alive until it is enqueued.
using Waits = std::vector<Shared<cl_event>>;

/// Orders the reuse of memory across the queues of one context. Call it without the mutex.
class QueueOrder {
 public:
  explicit QueueOrder(Services& services) : services_(services) {}

  /// Takes over one reference to `queue`.
  std::shared_ptr<QueueState> adopt(cl_command_queue queue);
  /// Gives that reference back to the driver. Fences on the queue can still be waited for.
  void abandon(QueueState& queue);

  /// Puts a marker after all that `queue` holds, unless one already stands after `command`.
  void mark(QueueState& queue, std::uint64_t command);
  void mark(const FenceSet& fences);

  /// The commands on any shared virtual memory, since a kernel can reach one region from another.
  FenceSet svm_uses();

  /// Learns, without blocking, which markers are complete.
  void poll();
  /// Whether nothing that the pool knows of is in flight.
  bool idle();

  /// What a command on `queue` must wait for so that it runs after `fences`. In the common case,
  /// the same in-order queue, that is nothing.
  Waits waits_for(const FenceSet& fences, const QueueState* queue);

 private:
  void poll(QueueState& queue);
  void drain(QueueState& queue, const Shared<cl_command_queue>& handle, std::uint64_t command);

  Services& services_;
  std::vector<std::shared_ptr<QueueState>> queues_;
};

}  // namespace tactus::optimizer
