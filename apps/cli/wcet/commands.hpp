#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/wcet/wcet.hpp"

namespace tactus::cli {

ExitStatus wcet_command(const workflows::WcetOptions& options, const Output& output);

}  // namespace tactus::cli
