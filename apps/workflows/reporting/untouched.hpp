#pragma once

#include "memtrace/report/report.hpp"

namespace tactus::workflows {

/// Answers from the analysis of a trace's OpenCL sources, each of which is read when first needed.
memtrace::IsUntouched untouched_by_analysis();

}  // namespace tactus::workflows
