#pragma once

// Cutting a kernel into slices. Pure: no device is involved.

#include "core/device/device.hpp"
#include "core/formats/kernel_summary.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Some bytes of one of the loop's buffers.
struct Region {
  std::size_t buffer = 0;
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

/// One device's part of a kernel.
struct Slice {
  std::size_t device = 0;
  device::Range range;
  /// What it needs from the host first. Constants are on every device already.
  std::vector<Region> reads;
  std::vector<Region> writes;
};

struct Partition {
  /// The kernel's whole range, with the work-group size that all slices share.
  device::Range whole;
  /// A device whose share comes to no work-group has none.
  std::vector<Slice> slices;
};

/// Whether a buffer that kernels may write has no declared range somewhere.
bool lacks_declarations(const LoopDescription& loop);

/// So that only the analysis says what its slices touch.
KernelDescription without_declarations(KernelDescription kernel);

/// Cuts the last dimension between work-groups. Ranges that are not declared come from the device's
/// summary, if there are any. Throws if the ranges do not allow it.
Partition partition_kernel(const LoopDescription& loop, const KernelDescription& kernel,
                           std::span<const double> shares,
                           std::span<const summary::Program> summaries = {});

/// Says how a partition fails to cover the range once or to keep writes apart, or nothing.
std::string find_fault(const LoopDescription& loop, const Partition& partition);

}  // namespace tactus::rtexec
