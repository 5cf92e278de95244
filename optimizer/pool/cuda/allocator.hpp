#pragma once

#include "optimizer/pool/cuda/work_order.hpp"
#include "optimizer/pool/supply.hpp"

namespace tactus::optimizer {

/// Answers the calls that make and free memory. Call it without the mutex.
class CudaAllocator {
 public:
  CudaAllocator(CudaServices& services, WorkOrder& order) : services_(services), order_(order) {}

  cuda::Result allocate_device(const cuda::Call& call);
  cuda::Result allocate_pitched(const cuda::Call& call);
  cuda::Result allocate_pinned(const cuda::Call& call);
  /// For memory that the host reaches, and that the pool does not serve.
  cuda::Result pass_host_memory(const cuda::Call& call, PassReason reason);
  cuda::Result pass(const cuda::Call& call, PassReason reason);
  cuda::Result free(const cuda::Call& call);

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
    Block(CudaServices& services, const ContextPool& pool, MemoryKind memory, std::uint64_t start,
          std::uint64_t bytes);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    std::uint64_t start() const {
      return start_;
    }

   private:
    CudaServices& services_;
    const ContextPool& pool_;
    MemoryKind memory_;
    std::uint64_t start_;
  };

  struct ContextPool {
    explicit ContextPool(CudaServices& services);

    Supply<Block> make_supply(CudaServices& services, MemoryKind memory);

    Supply<Block>& supply_of(MemoryKind memory) {
      return memory == MemoryKind::device ? device : pinned;
    }

    bool is_gone = false;
    std::uint64_t pitch_multiple;
    Supply<Block> device;
    Supply<Block> pinned;
  };

  ContextPool& pool_of(Handle context);
  /// Gives nothing if the request is for the driver.
  std::optional<cuda::Result> serve(const cuda::Call& call, MemoryKind memory, std::uint64_t bytes,
                                    PassReason& reason);
  void poison(MemoryKind memory, std::uint64_t start, std::uint64_t bytes);

  CudaServices& services_;
  WorkOrder& order_;
  std::map<Handle, std::unique_ptr<ContextPool>> pools_;
  std::atomic<bool> is_serving_{true};
};

}  // namespace tactus::optimizer
