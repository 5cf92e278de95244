#pragma once

// The drivers' functions that need no hook. Any that is neither hooked nor listed is unknown, and
// makes the stages assume the worst.

#include <string_view>

namespace tactus::inject {

/// The release of CUDA, as cuGetProcAddress numbers them, whose functions have been checked.
constexpr int checked_cuda_version = 13000;

/// Takes a symbol, such as cuCtxCreate_v4, or a name without its suffixes.
bool is_harmless_cuda_function(std::string_view symbol);
bool is_harmless_opencl_function(std::string_view name);

}  // namespace tactus::inject
