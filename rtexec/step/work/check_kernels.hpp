#pragma once

#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

/// Compiles the loop's source. Throws, naming the kernel and the parameter, unless each kernel fits
/// its description.
std::unique_ptr<device::Program> compile_checked(device::Device& device,
                                                 const LoopDescription& loop);

/// A new set of the loop's kernels, with no arguments.
Kernels kernels_of(device::Program& program, const LoopDescription& loop);

}  // namespace tactus::rtexec
