#pragma once

#include "optimizer/pool/opencl/context_pool.hpp"

namespace tactus::optimizer {

/// Follows the program's references to contexts and queues, so that a pool goes when its context
/// would have gone. Call it without the mutex.
class Registry {
 public:
  explicit Registry(Services& services) : services_(services) {}

  void add_context(cl_context context);
  void retain_context(cl_context context);
  void release_context(cl_context context);
  /// Null for a context that the program has released.
  std::shared_ptr<ContextPool> pool_of(cl_context context);
  /// Destroys the pools of released contexts once nothing uses them.
  void retire_pools();
  /// Gives back what has become idle now that a queue is finished.
  void tidy_after(cl_command_queue finished);

  void add_queue(cl_context context, cl_command_queue queue);
  void retain_queue(cl_command_queue queue);
  /// Returns true if it has passed the release on to the driver itself.
  bool release_queue(cl_command_queue queue);
  std::shared_ptr<QueueState> state_of(Handle queue);

 private:
  struct Context {
    std::shared_ptr<ContextPool> pool;
    /// The program's own references, and one for each of its queues: it can get the context back
    /// from any of them.
    unsigned references = 1;
  };

  struct Queue {
    cl_context context = nullptr;
    std::shared_ptr<QueueState> state;
  };

  Services& services_;
  std::unordered_map<cl_context, Context> contexts_;
  std::unordered_map<Handle, Queue> queues_;
  std::vector<std::shared_ptr<ContextPool>> retiring_;
};

}  // namespace tactus::optimizer
