#pragma once

#include "rtexec/step/work/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

using Devices = std::vector<std::unique_ptr<device::Device>>;

struct ScheduleReport;

/// An executor, with its technique and why that was taken.
struct Choice {
  std::unique_ptr<Executor> executor;
  Technique technique = Technique::copy;
  std::string reason;
  /// Only for Technique::scheduled.
  std::shared_ptr<const ScheduleReport> schedule = {};
};

}  // namespace tactus::rtexec
