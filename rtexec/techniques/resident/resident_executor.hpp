#pragma once

#include "rtexec/step/work/executor.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

/// Shared memory must have tested coherent. Throws, saying why, if the kernels cannot be resident.
std::unique_ptr<Executor> make_resident_executor(device::Device& device,
                                                 const LoopDescription& loop,
                                                 const Kernels& kernels, double polls_per_second);

/// Throws if the device would end such a kernel, or might tear the words of its mailbox.
void check_can_stay_resident(const device::DeviceInfo& info);

}  // namespace tactus::rtexec
