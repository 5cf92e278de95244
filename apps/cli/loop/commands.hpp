#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/loops/loop_options.hpp"

namespace tactus::cli {

ExitStatus loop_command(const workflows::LoopOptions& options, const Output& output);

}  // namespace tactus::cli
