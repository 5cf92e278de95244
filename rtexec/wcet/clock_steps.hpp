#pragma once

// The resolution of the clock that took some samples. Pure.

#include <span>
#include <vector>

namespace tactus::wcet {

/// The gaps between the clock's readings. Where a tick is no whole number of the unit, as at the
/// 19.2 and 24 MHz of ARM's timers, one count of ticks reads as two close values, which count once.
std::vector<double> reading_gaps(std::span<const double> sorted);

/// The clock's step, if it shows as ties among the sorted values; otherwise 0.
double clock_step(std::span<const double> sorted);

}  // namespace tactus::wcet
