#pragma once

#include "core/base/files.hpp"
#include "core/formats/host_program.hpp"

namespace tactus::graph {

/// Of the process that has the most commands.
host::Program commands_in_trace(const Path& path);

}  // namespace tactus::graph
