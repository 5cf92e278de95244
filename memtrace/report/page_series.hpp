#pragma once

// The page's data over time. Long lists are columns of small differences, which keeps them short.

#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// The requested, real and measured memory, of which the last two may be null.
Json level_columns(const Report& report);

/// The times of which `trace --keep` has dropped the events, so that the levels are not known.
Json dropped_stretches(const Report& report);

/// Null if there are no iterations. Where there are too many, neighbours are grouped.
Json iteration_columns(const Report& report);

}  // namespace tactus::memtrace
