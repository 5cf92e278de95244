#pragma once

#include "apps/cli/graph/commands.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::cli {

struct ChosenKernels {
  /// Checked, and with one device.
  LoopDescription loop;
  /// Places in it.
  std::vector<std::size_t> kernels;
  /// For each of the loop's kernels, as in its task graph.
  std::vector<std::string> ids;
};

/// For OpenCL C, buffers are as large as the launch needs. Floats hold 1 and integers 0.
ChosenKernels read_kernels(const KernelInput& input);

}  // namespace tactus::cli
