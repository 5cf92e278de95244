#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/optimizing/optimize_settings.hpp"
#include "apps/workflows/planning/planning.hpp"
#include "apps/workflows/running/run.hpp"

namespace tactus::cli {

struct PlanOptions {
  /// Or one CSV file.
  std::vector<std::string> traces{default_trace};
  std::string plan = default_plan;
  std::string profile;
  std::string capacity;
  workflows::PlanningOptions planning;
};
ExitStatus plan_command(const PlanOptions& options, const Output& output);

ExitStatus run_command(const workflows::RunOptions& options, const Output& output);

struct OptimizeOptions : workflows::OptimizeSettings {
  std::string plan = default_plan;
};
ExitStatus optimize_command(const OptimizeOptions& options, const Output& output);

}  // namespace tactus::cli
