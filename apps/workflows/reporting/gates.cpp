#include "apps/workflows/reporting/gates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"

namespace tactus::workflows {

void check_finding_names(const std::vector<std::string>& names) {
  for (const std::string& kind : names) {
    if (std::ranges::count(memtrace::finding_names, kind) == 0) {
      fail("--fail-on: no finding is called '{}'; use one of: {}", kind,
           fmt::join(memtrace::finding_names, ", "));
    }
  }
}

std::vector<std::string> failed_gates(const ReportGates& gates, const memtrace::Usage& usage,
                                      std::span<const memtrace::Finding> findings,
                                      bool is_trace_empty) {
  std::vector<std::string> failures;
  if ((gates.max_peak_bytes || gates.max_total_bytes || !gates.fail_on.empty()) &&
      (is_trace_empty || usage.lost_events > 0)) {
    failures.emplace_back("the trace is empty or incomplete, so it cannot pass a check");
  }
  const std::uint64_t peak =
      std::max(usage.peak_real_bytes.value_or(0), usage.peak_requested_bytes);
  if (gates.max_peak_bytes && peak > *gates.max_peak_bytes) {
    failures.push_back(fmt::format("the {} peak of {} is {} over --max-peak",
                                   peak == usage.peak_real_bytes ? "real" : "requested",
                                   format_size(peak), format_size(peak - *gates.max_peak_bytes)));
  }
  if (gates.max_total_bytes) {
    // An estimate can be a fifth of the truth.
    if (!usage.whole || usage.whole->basis == memtrace::Basis::estimated) {
      failures.emplace_back("--max-total cannot be checked without a measurement or a prediction");
    } else if (const std::uint64_t total = usage.whole->total_bytes();
               total > *gates.max_total_bytes) {
      failures.push_back(fmt::format("the total of {} is {} over --max-total", format_size(total),
                                     format_size(total - *gates.max_total_bytes)));
    }
  }
  for (const std::string& kind : gates.fail_on) {
    const auto count = std::ranges::count(findings, kind, [](const memtrace::Finding& found) {
      return memtrace::name_of(found.kind);
    });
    if (count > 0) {
      failures.push_back(fmt::format("--fail-on {}: {}", kind, format_count(count, "finding")));
    }
  }
  if (std::ranges::count(gates.fail_on, "rounding-waste") > 0 && !usage.peak_real_bytes) {
    failures.emplace_back("--fail-on rounding-waste cannot be checked without a profile");
  }
  return failures;
}

}  // namespace tactus::workflows
