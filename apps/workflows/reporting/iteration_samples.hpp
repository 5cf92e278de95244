#pragma once

#include "memtrace/report/report.hpp"

namespace tactus::workflows {

/// Writes the latencies of the report's unbroken iterations as samples that `tactus wcet` reads.
/// Throws if it has none.
void save_iteration_samples(const Path& path, const memtrace::Report& report);

}  // namespace tactus::workflows
