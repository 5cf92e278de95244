#pragma once

#include <span>

#include "core/formats/plan.hpp"
#include "core/formats/trace_reader.hpp"

namespace tactus::optimizer {

/// A pool for each context of each program in the traces, laid out to serve every one of them.
Plan make_plan(std::span<const trace::Trace> traces);

}  // namespace tactus::optimizer
