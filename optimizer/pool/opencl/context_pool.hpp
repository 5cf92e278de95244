#pragma once

#include <mutex>

#include "core/interpose/events.hpp"
#include "optimizer/pool/opencl/block.hpp"
#include "optimizer/pool/opencl/flags.hpp"
#include "optimizer/pool/opencl/queue_order.hpp"
#include "optimizer/pool/supply.hpp"

namespace tactus::optimizer {

/// A range of the pool, and the buffer that the program knows it by.
struct Lease : Supply<Block>::Range {
  View view;
};

/// The pool of one OpenCL context. Call it, and destroy it, without the mutex.
class ContextPool {
 public:
  ContextPool(Services& services, cl_context context);
  ContextPool(const ContextPool&) = delete;
  ContextPool& operator=(const ContextPool&) = delete;

  /// For a valid request. It is left to the driver if that refuses some step of it.
  /// `contents` is null unless the buffer is to start as a copy of it.
  Answer serve(cl_mem_flags flags, std::uint64_t size, const void* contents, Lease& lease,
               PassReason& reason);

  /// Takes a range back. `uses` are its own last commands, which may still be in flight.
  void take_back(Placement placement, const FenceSet& uses);

  /// Commands behind a user event may wait for the program's next step, so that step must not be
  /// made to wait for them. While any is unset, only idle memory is reused.
  void user_event_made();
  void user_event_set(bool failed);

  /// Gives back idle blocks that the pool has outgrown.
  void trim_blocks();

  /// Whether it was made before this process was forked. It must then make no call of its own.
  bool is_inherited() const {
    return forks_ != services_.forks;
  }

  /// Whether no range is out and no command uses any: the pool may then be destroyed.
  bool unused();

  cl_context context() const {
    return context_;
  }

  const ContextFacts& facts() const {
    return facts_;
  }

  QueueOrder& order() {
    return order_;
  }

 private:
  using Copy = std::unique_ptr<void, void (*)(void*)>;

  void start();
  cl_command_queue make_queue() const;
  std::unique_ptr<Block> take_block(std::uint64_t bytes, bool is_planned);
  bool fill(Lease& lease, const void* contents);
  bool write(Lease& lease, cl_mem target, const void* contents);
  bool fill_later(Lease& lease, cl_mem target, const void* contents);
  std::shared_ptr<QueueState> staging_queue();

  Services& services_;
  cl_context context_;
  ContextFacts facts_;
  QueueOrder order_;
  unsigned forks_;
  std::once_flag started_;
  /// Empty if the device cannot be pooled.
  std::optional<Backing> backing_;
  /// Our own queue for commands that must wait for nothing of the program's.
  Shared<cl_command_queue> queue_;
  /// Our own queue for those that must.
  std::shared_ptr<QueueState> staging_;
  Supply<Block> supply_;
  std::atomic<std::uint64_t> gates_{0};
  std::atomic<bool> has_served_{false};
  /// Copied aside since the staging queue was last empty.
  std::atomic<std::uint64_t> staged_bytes_{0};
  /// Staged contents whose end the driver would not report. They last as long as the pool.
  std::vector<Copy> unwatched_;
};

}  // namespace tactus::optimizer
