#pragma once

// A loop's kernels as a task graph, with costs that are measured on its devices.

#include "core/formats/task_graph.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/techniques/choice.hpp"

namespace tactus::rtexec {

struct Pipeline {
  /// A task for each kernel and a processor for each device, in their orders. In microseconds.
  TaskGraph graph;
  /// By kernel, on whichever device.
  std::vector<std::vector<BufferUse>> uses;
  /// By device.
  std::vector<summary::Program> summaries;
};

/// Each device holds all of the loop's buffers while it is measured.
Pipeline measure_pipeline(const LoopDescription& loop, const Devices& devices);

}  // namespace tactus::rtexec
