#pragma once

// Kernels that someone else has built: PTX, a cubin or a fatbin.

#include "core/device/cuda/context.hpp"
#include "core/device/cuda/signature.hpp"

namespace tactus::device::cuda {

/// The driver is given no size, and would read past the end of a file that is cut off. Throws for
/// that, and for what is none of the three.
void check_binary(std::string_view binary);

/// A symbol's name as the source has it. Only a mangled symbol tells of its parameters.
Signature signature_of_symbol(const std::string& symbol);

std::unique_ptr<Program> load_program(const Context& context, const std::string& binary);

}  // namespace tactus::device::cuda
