#pragma once

#include "rtexec/wcet/analysis.hpp"

namespace tactus::wcet {

/// Tries other options on these samples, and gives each problem those that lead to a bound, if any
/// do. `skipped` samples have been left out already.
void add_advice(const Samples& samples, const Request& request, std::size_t skipped,
                bool is_device_bounded, Analysis& analysis);

}  // namespace tactus::wcet
