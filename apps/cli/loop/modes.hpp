#pragma once

// What `tactus loop` does besides running one loop.

#include "apps/cli/loop/commands.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"

namespace tactus::cli {

ExitStatus compare_command(const workflows::LoopOptions& options, const rtexec::LoopSpec& spec,
                           const Output& output);
ExitStatus tasks_command(const workflows::LoopOptions& options, rtexec::TasksSpec spec,
                         const Output& output);

}  // namespace tactus::cli
