#pragma once

#include "core/formats/json_file.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"
#include "rtexec/techniques/scheduled/scheduled.hpp"
#include "tactus/loop.hpp"

namespace tactus::cli {

struct LoopOutcome {
  const rtexec::LoopSpec& spec;
  const PreparedLoop& prepared;
  LoopStatistics statistics;
  std::vector<std::string> refusals;
  /// Null if the spec has no plant.
  const rtexec::LinearPlant* plant = nullptr;
  const rtexec::ScheduleReport* schedule = nullptr;

  /// Empty if there is no reference.
  std::optional<bool> matches_reference() const;
  std::string text() const;
  Json json() const;
};

}  // namespace tactus::cli
