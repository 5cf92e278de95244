#pragma once

#include "apps/cli/common/option_checks.hpp"
#include "apps/cli/system/commands.hpp"

namespace tactus::cli {

inline void add_doctor_options(CLI::App& command, DoctorOptions& options) {
  command.add_option("--worker", options.worker_device)->group("");
}

}  // namespace tactus::cli
