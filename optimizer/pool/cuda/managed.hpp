#pragma once

#include "optimizer/pool/cuda/work_order.hpp"

namespace tactus::optimizer {

/// Advice and a stream that is attached stay with managed memory. This follows them on pooled
/// objects, and takes them off again before the next owner. Call it without the mutex.
class ManagedSettings {
 public:
  ManagedSettings(CudaServices& services, WorkOrder& order) : services_(services), order_(order) {}

  cuda::Result serve(const cuda::Call& call, const cuda::Attach& request);
  cuda::Result serve(const cuda::Call& call, const cuda::Advise& request);

  /// For an object that has been freed, and that is idle. Returns whether it is as new.
  bool reset(const MemoryTable::Allocation& freed);

 private:
  struct Changes {
    bool is_attached = false;
    /// The advice that undoes each.
    std::vector<cuda::Advise> undoing;
  };

  /// Null unless the address is in a pooled managed object.
  const MemoryTable::Allocation* find(cuda::UnifiedAddress address) const;

  CudaServices& services_;
  WorkOrder& order_;
  /// By the allocation's id.
  std::map<std::uint64_t, Changes> changes_;
};

}  // namespace tactus::optimizer
