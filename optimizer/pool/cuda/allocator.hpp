#pragma once

#include "optimizer/pool/cuda/upstream.hpp"
#include "optimizer/pool/cuda/work_order.hpp"
#include "optimizer/pool/supply.hpp"

namespace tactus::optimizer {

/// Answers the calls that make and free memory. Call it without the mutex.
class CudaAllocator {
 public:
  CudaAllocator(CudaServices& services, WorkOrder& order) : services_(services), order_(order) {}

  cuda::Result serve(const cuda::Call& call, const cuda::Allocate& request);
  cuda::Result serve(const cuda::Call& call, const cuda::AllocatePitched& request);
  cuda::Result serve(const cuda::Call& call, const cuda::RegisterHost& request);
  cuda::Result serve(const cuda::Call& call, const cuda::Free& request);
  /// Leaves the call to the driver, and counts it if it succeeds.
  cuda::Result pass(const cuda::Call& call, PassReason reason);

  /// The driver has freed its memory.
  void forget_context(Handle context);

  /// Leaves all later requests to the driver.
  void stop_serving() {
    is_serving_ = false;
  }

 private:
  struct ContextPool;

  class Block {
   public:
    Block(CudaServices& services, const ContextPool& pool, const Upstream& upstream,
          std::uint64_t start, std::uint64_t bytes);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    std::uint64_t start() const {
      return start_;
    }

   private:
    CudaServices& services_;
    const ContextPool& pool_;
    const Upstream& upstream_;
    std::uint64_t start_;
  };

  struct ContextPool {
    explicit ContextPool(CudaServices& services);

    bool is_gone = false;
    std::uint64_t pitch_multiple;
    /// One for each upstream allocator.
    std::map<MemoryKind, Supply<Block>> supplies;
  };

  ContextPool& pool_of(Handle context);
  /// For a kind that a pool serves. `reason` says why the request is left to the driver, if it is.
  Answer take(const cuda::Allocate& request, PassReason& reason);
  /// For a kind that no pool serves.
  cuda::Result pass_unpooled(const cuda::Call& call, const cuda::Allocate& request);
  /// As `pass`, and remembers the memory if the host can reach it.
  cuda::Result pass(const cuda::Call& call, const cuda::Allocate& request, PassReason reason);
  void note_host_memory(cuda::UnifiedAddress start, std::uint64_t bytes, bool is_exposed);
  void poison(MemoryKind kind, std::uint64_t start, std::uint64_t bytes);

  CudaServices& services_;
  WorkOrder& order_;
  std::map<Handle, std::unique_ptr<ContextPool>> pools_;
  std::atomic<bool> is_serving_{true};
};

}  // namespace tactus::optimizer
