#pragma once

#include "rtexec/loop/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Launches the kernels in each step. With inputs and outputs in device memory that is the copy
/// technique, and with them in shared memory the zero-copy one.
std::unique_ptr<Executor> make_launch_executor(device::Device& device, const LoopDescription& loop,
                                               std::vector<std::unique_ptr<device::Kernel>> kernels,
                                               device::MemoryKind ports);

}  // namespace tactus::rtexec
