#pragma once

#include "rtexec/step/work/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Runs a slice of each kernel on each device. The host holds the true copy of every buffer: it
/// sends each slice what it reads, and takes back what it writes before the next kernel starts.
std::unique_ptr<Executor> make_split_executor(
    const LoopDescription& loop, std::span<const std::unique_ptr<device::Device>> devices,
    std::span<const double> shares);

}  // namespace tactus::rtexec
