#pragma once

#include "core/formats/host_program.hpp"

namespace tactus::graph {

/// Narrows each launch's uses to what its kernel's source and its buffers' flags allow, and notes
/// the kernels of which nothing is known. `given` are the user's own sources.
void apply_kernel_effects(host::Program& program, const std::vector<host::Source>& given);

}  // namespace tactus::graph
