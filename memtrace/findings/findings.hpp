#pragma once

#include "memtrace/analyze/call_sites.hpp"
#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {

/// The findings of all processes, each with its words, and the largest gain first.
std::vector<Finding> rank_findings(const std::vector<Subject>& subjects, const CallSites& sites,
                                   const Symbolizer& symbols, const Usage& usage);

}  // namespace tactus::memtrace
