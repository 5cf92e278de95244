#pragma once

#include "rtexec/step/work/partition.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

struct SliceTrial {
  const LoopDescription& loop;
  const KernelDescription& description;
  const Partition& partition;
  const Slice& slice;
  /// The slice's device, with both kernels bound to its buffers.
  Workspace& workspace;
  device::Kernel& whole_kernel;
  device::Kernel& slice_kernel;
};

/// Tries a declaration on made-up data: given only what it is declared to read, the slice must
/// write what the whole kernel does, and nothing outside its declared writes. Throws if not. Both
/// run on one device, because unlike devices may round differently. It can find a wrong
/// declaration; it cannot prove one right.
void check_slice(const SliceTrial& trial);

}  // namespace tactus::rtexec
