#pragma once

#include "rtexec/step/work/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

using Devices = std::vector<std::unique_ptr<device::Device>>;

struct ScheduleReport;

struct Choice {
  std::unique_ptr<Executor> executor;
  Technique technique = Technique::copy;
  std::string reason;
  /// Only for Technique::scheduled.
  std::shared_ptr<const ScheduleReport> schedule = {};
};

Devices open_devices(const LoopDescription& loop);

/// Makes and warms up the executor that the description asks for, or throws saying why it cannot.
/// Left to choose, it takes the one with the lowest tail. The arguments must outlive the executor.
Choice choose_technique(const LoopDescription& loop, const Devices& devices);

}  // namespace tactus::rtexec
