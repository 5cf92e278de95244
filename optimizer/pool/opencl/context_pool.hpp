#pragma once

#include <mutex>

#include "core/interpose/events.hpp"
#include "optimizer/pool/opencl/block.hpp"
#include "optimizer/pool/opencl/flags.hpp"
#include "optimizer/pool/opencl/queue_order.hpp"
#include "optimizer/pool/supply.hpp"

namespace tactus::optimizer {

/// A range of the pool, and the buffer that the program knows it by.
struct Lease : BlockRange<Block> {
  View view;
};

/// A valid request for a buffer or an image.
struct MemoryRequest {
  /// That of its pool.
  MemoryKind kind = MemoryKind::buffer;
  cl_mem_flags flags = 0;
  std::uint64_t size_bytes = 0;
  /// Null unless it is to start as a copy of this.
  const void* contents = nullptr;
  const ObjectShape* shape = nullptr;
};

/// The pool of one OpenCL context. Call it, and destroy it, without the mutex.
class ContextPool {
 public:
  ContextPool(Services& services, cl_context context);
  ContextPool(const ContextPool&) = delete;
  ContextPool& operator=(const ContextPool&) = delete;

  /// It is left to the driver if that refuses some step of it.
  Answer serve(const MemoryRequest& request, Lease& lease, PassReason& reason);
  /// Gives only memory that no command uses, since the host may touch it at once.
  Answer serve_svm(const ObjectShape& shape, std::uint64_t size_bytes, BlockRange<Block>& range,
                   PassReason& reason);

  /// Takes a range back. `uses` are its own last commands, which may still be in flight.
  void take_back(BlockRange<Block> range, const FenceSet& uses);
  bool holds_too_much_svm() const {
    return svm_.is_over_allowance();
  }

  /// For SVM that must not be handed out again.
  void discard_svm(const Placement& placement);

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

  /// Whether that kind can be pooled on this device.
  bool start(MemoryKind kind);
  cl_command_queue make_queue() const;
  Supply<Block>::TakeBlock block_taker(MemoryKind kind);
  DeviceLimits limits() const;
  /// Calls `use` with the supply of that kind.
  auto with_supply(MemoryKind kind, auto use);
  /// Whether the commands are over within a time that the host can be made to wait.
  bool await(const FenceSet& fences);
  bool fill(Lease& lease, const void* contents);
  bool write(Lease& lease, const View& target, const void* contents);
  bool fill_later(Lease& lease, const View& target, const void* contents);
  std::shared_ptr<QueueState> staging_queue();

  Services& services_;
  cl_context context_;
  ContextFacts facts_;
  QueueOrder order_;
  unsigned forks_;
  std::once_flag started_;
  std::once_flag backing_chosen_;
  /// Empty if the device's buffers cannot be pooled.
  std::optional<Backing> backing_;
  /// Our own queue for commands that must wait for nothing of the program's.
  Shared<cl_command_queue> queue_;
  /// Our own queue for those that must.
  std::shared_ptr<QueueState> staging_;
  Supply<Block> buffers_;
  Supply<Block> host_buffers_;
  Supply<Block, ObjectCache> images_;
  Supply<Block, ObjectCache> svm_;
  std::atomic<bool> may_await_{true};
  std::atomic<std::uint64_t> gates_{0};
  std::atomic<bool> has_served_{false};
  /// Copied aside since the staging queue was last empty.
  std::atomic<std::uint64_t> staged_bytes_{0};
  /// Staged contents whose end the driver would not report. They last as long as the pool.
  std::vector<Copy> unwatched_;
};

}  // namespace tactus::optimizer
