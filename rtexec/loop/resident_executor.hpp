#pragma once

#include "rtexec/loop/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Throws, with the reason, if these kernels cannot run inside one resident work-group.
std::unique_ptr<Executor> make_resident_executor(
    device::Device& device, const LoopDescription& loop,
    std::span<const std::unique_ptr<device::Kernel>> kernels, double polls_per_second);

}  // namespace tactus::rtexec
