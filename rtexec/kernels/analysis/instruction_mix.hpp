#pragma once

#include "rtexec/kernels/analysis/expressions.hpp"

namespace tactus::analysis {

/// Fills in the mix and the moves of the kernel's blocks, which are in the function's order.
void add_instruction_mix(const llvm::Function& function, Expressions& expressions,
                         summary::Kernel& kernel);

}  // namespace tactus::analysis
