#pragma once

#include "apps/workflows/planning/planning.hpp"
#include "apps/workflows/process/injection.hpp"

namespace tactus::workflows {

struct OptimizeSettings {
  Program program;
  std::string profile;
  std::vector<std::string> output_files;
  unsigned runs = 3;
  bool lean = false;
  bool ignores_stdout = false;
  PlanningOptions planning;
};

}  // namespace tactus::workflows
