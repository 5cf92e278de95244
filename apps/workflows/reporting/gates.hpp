#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memtrace/analyze/usage.hpp"
#include "memtrace/findings/finding.hpp"

namespace tactus::workflows {

/// What makes `tactus report` end with exit status 1.
struct ReportGates {
  std::optional<std::uint64_t> max_peak_bytes;
  std::optional<std::uint64_t> max_total_bytes;
  /// Kinds of finding.
  std::vector<std::string> fail_on;
};

/// Throws unless each names a kind of finding.
void check_finding_names(const std::vector<std::string>& names);

/// A sentence for each gate that fails. One that cannot see everything does not pass.
std::vector<std::string> failed_gates(const ReportGates& gates, const memtrace::Usage& usage,
                                      std::span<const memtrace::Finding> findings,
                                      bool is_trace_empty);

}  // namespace tactus::workflows
