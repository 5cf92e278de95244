#pragma once

// What holds a kernel back. See docs/classify.md.

#include "rtexec/bottlenecks/classify/work.hpp"
#include "rtexec/step/work/testbed.hpp"

namespace tactus::classify {

struct Verdict {
  std::string kernel;
  double seconds = 0;
  /// Why it has no class, or empty.
  std::string refusal;
  Work work;
  Shares shares;
  /// Nothing where no resource is near its ceiling, and latency is the bound.
  std::optional<Resource> bottleneck;
  /// The time of half its work-groups over that of all, where that was tried.
  std::optional<double> half_time;
  std::vector<std::string> notes;

  /// "compute", "memory" or "latency".
  std::string_view bound() const;
};

struct Subject {
  const LoopDescription& loop;
  const summary::Program& program;
  const device::DeviceInfo& device;
  const Ceilings& ceilings;
  /// The iterations of each loop whose count data decides.
  std::optional<double> open_iterations = {};
};

/// For a kernel of the loop that has taken that long. Pure.
Verdict judge(const Subject& subject, const KernelDescription& kernel, double seconds);

/// Times the kernel with all its work-groups and with half, and judges it.
Verdict examine(const Subject& subject, std::size_t kernel, rtexec::Testbed& testbed);

/// The time of both, launched at once on two queues.
double time_pair(device::Device& device, const rtexec::Testbed& testbed,
                 const LoopDescription& loop, std::size_t first, std::size_t second);

}  // namespace tactus::classify
