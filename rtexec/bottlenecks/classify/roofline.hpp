#pragma once

#include "rtexec/bottlenecks/classify/classify.hpp"

namespace tactus::classify {

/// Arithmetic instructions of every kind.
double operations_of(const Work& work);

/// An SVG of operations in a second over operations for each byte, under the device's ceilings.
std::string draw_roofline(const Ceilings& ceilings, const std::vector<Verdict>& verdicts);

constexpr std::string_view roofline_style =
    ".memory { stroke: #0072b2; stroke-width: 2; } .cache { stroke: #009e73; stroke-dasharray: 6; }"
    ".double { stroke: #e69f00; stroke-dasharray: 2; stroke-width: 2; } circle { fill: #d55e00; }";

}  // namespace tactus::classify
