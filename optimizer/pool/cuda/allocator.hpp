#pragma once

#include "optimizer/pool/cuda/managed.hpp"
#include "optimizer/pool/cuda/stream_ordered.hpp"
#include "optimizer/pool/cuda/upstream.hpp"

namespace tactus::optimizer {

/// Answers the calls that make and free memory. Call it without the mutex.
class CudaAllocator {
 public:
  CudaAllocator(CudaServices& services, WorkOrder& order) : services_(services), order_(order) {}

  cuda::Result serve(const cuda::Call& call, const cuda::Allocate& request);
  cuda::Result serve(const cuda::Call& call, const cuda::AllocatePitched& request);
  cuda::Result serve(const cuda::Call& call, const cuda::RegisterHost& request);
  cuda::Result serve(const cuda::Call& call, const cuda::Free& request);
  cuda::Result serve(const cuda::Call& call, const cuda::CreateArray& request);
  cuda::Result serve(const cuda::Call& call, const cuda::DestroyArray& request);
  /// Leaves the call to the driver, and counts it if it succeeds.
  cuda::Result pass(const cuda::Call& call, PassReason reason);

  /// The driver has freed its memory.
  void forget_context(Handle context);

  /// Leaves all later requests to the driver.
  void stop_serving() {
    is_serving_ = false;
  }

  ManagedSettings& managed() {
    return managed_;
  }

  StreamOrderedPool& stream_ordered() {
    return stream_ordered_;
  }

 private:
  struct ContextPool {
    ContextPool(CudaServices& services, WorkOrder& order);

    /// Calls `use` with the supply of that kind.
    auto with_supply(MemoryKind kind, auto use) {
      return traits_of(kind).is_kept_whole ? use(objects.at(kind)) : use(ranges.at(kind));
    }

    bool is_gone = false;
    std::uint64_t pitch_multiple;
    /// One for each upstream allocator.
    std::map<MemoryKind, Supply<CudaBlock>> ranges;
    std::map<MemoryKind, Supply<CudaBlock, ObjectCache>> objects;
  };

  struct HeldArray {
    Handle context = nullptr;
    Placement placement;
  };

  ContextPool& pool_of(Handle context);
  /// For a kind that a context's pool serves. `keep(context, range)` is called with the mutex.
  /// `reason` says why the request is left to the driver, if it is.
  Answer take(MemoryKind kind, const Request& request, PassReason& reason, auto keep);
  Answer take(const cuda::Allocate& request, PassReason& reason);
  cuda::Result serve_in_stream_order(const cuda::Call& call, const cuda::Allocate& request);
  bool give_back_empty_blocks();
  cuda::Result pass(PassReason reason, auto forward);
  /// As `pass`, and remembers the memory if the host can reach it.
  cuda::Result pass(const cuda::Call& call, const cuda::Allocate& request, PassReason reason);
  void note_host_memory(cuda::UnifiedAddress start, std::uint64_t bytes, bool is_exposed);
  void poison(MemoryKind kind, std::uint64_t start, std::uint64_t bytes);

  CudaServices& services_;
  WorkOrder& order_;
  std::map<Handle, std::unique_ptr<ContextPool>> pools_;
  std::map<Handle, HeldArray> arrays_;
  ManagedSettings managed_{services_, order_};
  StreamOrderedPool stream_ordered_{services_, order_};
  std::atomic<bool> is_serving_{true};
};

}  // namespace tactus::optimizer
