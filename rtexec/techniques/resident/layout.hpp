#pragma once

// How a chain of kernels, each with a range of its own, is laid over one resident kernel. Pure.

#include "core/device/device.hpp"
#include "rtexec/techniques/mailbox.hpp"
#include "rtexec/techniques/resident/callable_source.hpp"

namespace tactus::rtexec {

struct KernelFacts {
  std::vector<device::Parameter> parameters;
  std::size_t max_group_size = 1;
};

/// What a kernel can read the time from. OpenCL C has nothing of its own.
enum class DeviceClock { none, nvidia_nanoseconds, x86_cycles };

struct ResidentLimits {
  /// How many work-groups surely run at once, and can be made to see each other's writes.
  std::size_t groups = 1;
  /// Work-items that are worth having for kernels that do not fix their number.
  std::size_t items = 1;
  /// For keeping buffers in.
  std::size_t local_bytes = 0;
  /// Whether the compiler takes NVIDIA's assembly.
  bool takes_ptx = false;
  DeviceClock clock = DeviceClock::none;
};

struct Stage {
  /// With its local size filled in.
  device::Range range;
  /// If so, each resident group takes whole groups of it in turn. Otherwise each item takes items.
  bool cooperates = false;
  /// Whether resident groups other than the first have work in it.
  bool is_wide = false;
};

struct ResidentLayout {
  std::size_t groups = 1;
  std::size_t group_items = 1;
  /// Whether the whole kernel is one of NVIDIA's warps.
  bool is_one_warp = false;
  /// One for each kernel.
  std::vector<Stage> stages;
  /// By the buffer's place: whether it stays in local memory while the kernel runs, which spares a
  /// step two trips to the device's cache.
  std::vector<bool> is_local;
  MailboxLayout mailbox;
  /// None unless the loop is timed.
  DeviceClock clock = DeviceClock::none;
};

/// Throws, saying why, if the loop cannot be resident.
ResidentLayout lay_out_resident(const LoopDescription& loop, const CallableSource& source,
                                std::span<const KernelFacts> kernels, ResidentLimits limits);

}  // namespace tactus::rtexec
