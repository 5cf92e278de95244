#pragma once

// Lets a kernel that is written in OpenCL C run on CUDA. docs/loops.md says how much of it does.

#include <string>
#include <string_view>

namespace tactus::device::cuda {

/// CUDA C++ for source in either language, with the same line numbers. A kernel's `__local`
/// parameter then takes an offset into the launch's shared memory.
std::string to_cuda_source(std::string_view source);

/// NVRTC's options for those of either compiler.
std::string to_cuda_options(const std::string& options);

}  // namespace tactus::device::cuda
