#pragma once

#include "optimizer/pool/cuda/block.hpp"
#include "optimizer/pool/cuda/stream_markers.hpp"
#include "optimizer/pool/cuda/work_order.hpp"
#include "optimizer/pool/supply.hpp"

namespace tactus::optimizer {

/// Serves what the program asks of the driver's stream-ordered pools. Such memory outlives a
/// context, as virtual memory does, so there is one supply of that for the device. A free records
/// an event, for which the range's next owner waits if it is on another stream. Call it without the
/// mutex.
class StreamOrderedPool {
 public:
  StreamOrderedPool(CudaServices& services, WorkOrder& order)
      : services_(services), order_(order) {}

  Answer take(const cuda::Call& call, const cuda::Allocate& request, PassReason& reason);
  /// For memory that it has served.
  cuda::Result free(const cuda::Call& call, std::uint64_t start);

  void note(const cuda::CreateMemoryPool& request);
  void note(const cuda::DestroyMemoryPool& request);
  void note(const cuda::SetPoolAttribute& request);
  /// Adds what it has served to the driver's answer.
  void note(const cuda::GetPoolAttribute& request);
  /// Returns whether it had any.
  bool give_back_empty_blocks();

  StreamMarkers& markers() {
    return markers_;
  }

 private:
  struct PoolUse {
    bool is_served = true;
    std::uint64_t used_bytes = 0;
    std::uint64_t most_used_bytes = 0;
    std::uint64_t most_reserved_bytes = 0;
  };

  void start();
  bool is_served(Handle pool);
  bool is_captured(Handle stream) const;

  CudaServices& services_;
  WorkOrder& order_;
  std::once_flag started_;
  /// Empty if the device has no virtual memory that can serve.
  std::optional<Supply<CudaBlock>> supply_;
  std::atomic<bool> has_supply_{false};
  int device_ = 0;
  /// The default pool, and those that the program has made in the device's plain memory.
  std::map<Handle, PoolUse> pools_;
  StreamMarkers markers_{services_};
};

}  // namespace tactus::optimizer
