#pragma once

// Fits a tail to samples whose warm-up and block have been settled. Pure.

#include "rtexec/wcet/analysis.hpp"

namespace tactus::wcet {

/// Tests the samples, and bounds them if they pass. The automatic method needs `request.block`.
Analysis extrapolate(std::span<const double> samples, const Request& request);

/// The automatic method's tests of the peaks that it would fit, for the maxima of such blocks.
std::vector<Check> check_peaks(std::span<const double> samples, std::size_t block);

/// The automatic method's bounds, whatever its tests would say. Empty if no tail can be fitted.
std::vector<Bound> untested_bounds(std::span<const double> samples, const Request& request);

/// For each threshold that fits the maxima of such blocks, the estimate at that probability.
std::vector<Bound> estimates_by_threshold(std::span<const double> samples, std::size_t block,
                                          double probability);

}  // namespace tactus::wcet
