#pragma once

// NVRTC, opened at run time. Only compiling needs it: probing does not.

#include <string>

namespace tactus::device::cuda {

/// Machine code for a compute capability such as 90. Throws an Error that holds the log.
std::string compile_to_binary(const std::string& source, const std::string& options,
                              unsigned capability);

}  // namespace tactus::device::cuda
