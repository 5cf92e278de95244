#pragma once

#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

double median_of(std::vector<double> values);
double seconds_since(Nanoseconds start);

/// The time of one launch among many in a row, without the wait at their end.
double time_launches(device::Queue& queue, device::Kernel& kernel, const device::Range& range);

/// A loop's kernels and buffers on one device, for experiments. Its arguments must outlive it.
class Testbed {
 public:
  /// It has run one step, so that later kernels find real data.
  Testbed(device::Device& device, const LoopDescription& loop);

  /// Gives each kernel's seconds, from its launch to the end of a wait for it.
  std::vector<double> time_step();

  device::Kernel& kernel(std::size_t index) const {
    return *kernels_[index];
  }

  const Workspace& workspace() const {
    return workspace_;
  }

 private:
  const LoopDescription& loop_;
  Kernels kernels_;
  Workspace workspace_;
};

}  // namespace tactus::rtexec
