#pragma once

#include "core/formats/host_program.hpp"

namespace tactus::host {

/// The commands that a C or C++ program would give, found without running it.
Program read_program(const Request& request);

}  // namespace tactus::host
