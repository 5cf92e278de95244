#pragma once

#include "core/interpose/opencl/kernel_table.hpp"
#include "optimizer/pool/opencl/buffer_table.hpp"
#include "optimizer/pool/opencl/late_callbacks.hpp"
#include "optimizer/pool/opencl/registry.hpp"
#include "optimizer/pool/opencl/svm_table.hpp"

namespace tactus::optimizer {

/// All that the pool stage keeps.
struct PoolState {
  Services services;
  Registry registry{services};
  BufferTable buffers{services};
  SvmTable svm{services};
  LateCallbacks callbacks{services};
  opencl::KernelTable kernels;
};

/// Never destroyed: programs release buffers from their own static destructors.
inline PoolState* pool_state = nullptr;

/// Runs bookkeeping that safe reuse depends on.
template <typename Work>
void track(Work work) {
  if (!attempt(work)) {
    pool_state->services.has_unseen_commands = true;
  }
}

/// The hooks of the calls that make, free and ask about memory.
void install_pooled_memory_hooks(opencl::Dispatch& table);

}  // namespace tactus::optimizer
