#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "memtrace/report/report.hpp"

namespace tactus::workflows {

/// What makes `tactus report` end with exit status 1.
struct ReportGates {
  std::optional<std::uint64_t> max_peak_bytes;
  std::optional<std::uint64_t> max_total_bytes;
  /// Kinds of finding.
  std::vector<std::string> fail_on;
};

/// In `--fail-on` it stands for every kind of hazard.
constexpr std::string_view all_hazards = "hazards";

/// Throws unless each names a kind of finding, or all hazards.
void check_finding_names(const std::vector<std::string>& names);

/// A sentence for each gate that fails. One that cannot see everything does not pass.
std::vector<std::string> failed_gates(const ReportGates& gates, const memtrace::Usage& usage,
                                      std::span<const memtrace::Finding> findings,
                                      bool is_trace_empty);

/// The same for the report's deadline, and for what those gates need of its loop.
std::vector<std::string> failed_loop_gates(const ReportGates& gates,
                                           const memtrace::Report& report);

/// So that a short list of findings shows why a gate has failed.
void put_gated_findings_first(const ReportGates& gates, std::vector<memtrace::Finding>& findings);

/// For a report that has none.
std::string why_no_iterations(const memtrace::Report& report);

}  // namespace tactus::workflows
