#pragma once

#include <mutex>

#include "core/interpose/events.hpp"
#include "optimizer/pool/arena.hpp"
#include "optimizer/pool/opencl/block.hpp"
#include "optimizer/pool/opencl/queue_order.hpp"

namespace tactus::optimizer {

constexpr cl_mem_flags kernel_access_flags =
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

/// A range of the pool, and the buffer that the program knows it by.
struct Lease {
  cl_mem view = nullptr;
  /// The context's pool keeps the block for as long as the range is out.
  const Block* block = nullptr;
  Placement placement;
};

/// The pool of one OpenCL context. Call it, and destroy it, without the mutex.
class ContextPool {
 public:
  ContextPool(Services& services, cl_context context);
  ContextPool(const ContextPool&) = delete;
  ContextPool& operator=(const ContextPool&) = delete;

  /// Whether the plan leaves buffers of this size to the driver. The first call takes the planned
  /// block, so it must come before `serve`.
  bool declines(std::uint64_t size);

  /// Serves a valid request, or gives nothing if the driver refuses some step of it.
  /// `contents` is null unless the buffer is to start as a copy of it.
  std::optional<Lease> serve(cl_mem_flags flags, std::uint64_t size, const void* contents);

  /// Takes a range back. `uses` are its own last commands, which may still be in flight.
  void take_back(Placement placement, const FenceSet& uses);

  /// Commands behind a user event may wait for the program's next step, so that step must not be
  /// made to wait for them. While any is unset, only idle memory is reused.
  void user_event_made();
  void user_event_set(bool failed);

  /// Gives back idle blocks that the pool has outgrown. `coming_size` is 0 unless it must grow.
  void shed_blocks(std::uint64_t coming_size);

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
  void start(std::uint64_t first_size);
  cl_command_queue make_queue() const;
  std::shared_ptr<Block> take_block(std::uint64_t bytes);
  std::optional<Lease> place(std::uint64_t size);
  std::optional<Lease> grow(std::uint64_t size);
  bool fill(Lease& lease, const void* contents);
  bool fill_later(Lease& lease, cl_mem target, const void* contents);
  std::shared_ptr<QueueState> staging_queue();

  Services& services_;
  cl_context context_;
  ContextFacts facts_;
  QueueOrder order_;
  Arena arena_;
  std::once_flag started_;
  /// Empty if the device cannot be pooled.
  std::optional<Backing> backing_;
  std::set<std::uint64_t> unpooled_sizes_;
  /// Our own queue for commands that must wait for nothing of the program's.
  Shared<cl_command_queue> queue_;
  /// Our own queue for those that must.
  std::shared_ptr<QueueState> staging_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Block>> blocks_;
  std::uint64_t leases_ = 0;
  std::uint64_t gates_ = 0;
};

}  // namespace tactus::optimizer
