#pragma once

#include "core/formats/kernel_summary.hpp"

namespace tactus::analysis {

/// `headers` is the folder of Clang's opencl-c-base.h.
summary::Program summarise(const summary::Request& request, const std::string& headers);

}  // namespace tactus::analysis
