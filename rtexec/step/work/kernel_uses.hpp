#pragma once

// What a loop's kernels do with its buffers, from the analysis where there is one.

#include "core/device/device.hpp"
#include "core/device/work_item_ids.hpp"
#include "rtexec/kernels/access/footprint.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

summary::Program summary_for(const LoopDescription& loop, device::Device& device);

inline bool is_read_only(const BufferDescription& buffer) {
  return buffer.role == Role::input || buffer.role == Role::constant;
}

/// The kernel's range, with a size of work-group that gives each of `devices` one at least.
device::Range with_group_size(const KernelDescription& kernel, std::size_t devices);

/// The loop's source for any slice of `whole`. `device` tells apart those that run at once. Throws
/// if the source does not allow it.
device::KernelSource slice_source(const LoopDescription& loop, const device::Range& whole,
                                  std::size_t device);

/// `range` has a size of work-group.
access::Launch launch_of(const KernelDescription& kernel, const device::Range& range);

/// Why slices of the kernel might not give the results of the whole, or nothing.
std::string obstacle_to_slicing(const summary::Program& program, const KernelDescription& kernel);

struct BufferUse {
  std::size_t buffer = 0;
  /// What it reads, and what it may write, since what it passes over must keep its value.
  access::ByteRanges needs;
  access::ByteRanges writes;
};

/// Never less than it touches. Throws if it writes an input or a constant.
std::vector<BufferUse> uses_of(const LoopDescription& loop, const KernelDescription& kernel,
                               const summary::Program& program);

/// Whether it stays inside its buffers if it is run again without the rest of the step. One that
/// appends at a counter does not.
bool can_repeat(const LoopDescription& loop, const KernelDescription& kernel,
                const summary::Program& program);

/// Whether either writes what the other uses.
bool conflict(const std::vector<BufferUse>& one, const std::vector<BufferUse>& other);

}  // namespace tactus::rtexec
