#pragma once

#include "optimizer/pool/opencl/context_pool.hpp"

namespace tactus::optimizer {

/// The pooled regions of shared virtual memory that the program holds. Call it without the mutex.
class SvmTable {
 public:
  explicit SvmTable(Services& services) : services_(services) {}

  void add(std::shared_ptr<ContextPool> pool, BlockRange<Block> range);
  bool holds(const void* address);
  /// Returns false if it is the driver's to free.
  bool free(const void* address);
  /// The same for a free that has been enqueued, and that the queue counts as a use of SVM.
  void free_in_queue(const void* address);
  void note_enqueued(const Command& command, QueueState& queue,
                     const std::unique_lock<GuestMutex>& held);

 private:
  struct Region {
    std::shared_ptr<ContextPool> pool;
    BlockRange<Block> range;
    int mappings = 0;
  };

  /// `is_over` says whether its commands are, so that the driver may have it back.
  bool end(const void* address, bool is_over);

  Services& services_;
  std::map<const void*, Region> regions_;
};

}  // namespace tactus::optimizer
