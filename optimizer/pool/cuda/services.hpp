#pragma once

#include "optimizer/pool/cuda/driver.hpp"
#include "optimizer/pool/cuda/memory_table.hpp"
#include "optimizer/pool/ledger.hpp"

namespace tactus::optimizer {

/// What all parts of CUDA's pool share. It lasts as long as the process.
struct CudaServices {
  Ledger& ledger;
  const CudaDriver driver;
  cuda::DriverFacts facts;
  /// Guards the state of every part. It is never held across a driver call.
  GuestMutex mutex;
  MemoryTable memory;
};

}  // namespace tactus::optimizer
