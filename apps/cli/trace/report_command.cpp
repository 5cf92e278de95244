#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/trace/commands.hpp"
#include "apps/workflows/probing/profiles.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::cli {
namespace {

constexpr std::uint64_t no_limit = UINT64_MAX;

void check_options(const ReportOptions& options, const Output& output) {
  for (const std::string& kind : options.fail_on) {
    if (std::ranges::count(memtrace::finding_names, kind) == 0) {
      fail("--fail-on: no finding is called '{}'; use one of: {}", kind,
           fmt::join(memtrace::finding_names, ", "));
    }
  }
  std::vector<std::string> taken = options.compared;
  taken.insert(taken.end(), {options.trace, options.profile});
  for (const auto& [option, file] :
       {std::pair("--html", options.html), std::pair("--perfetto", options.perfetto),
        std::pair("--json", output.json)}) {
    check_apart(option, file, taken);
    taken.push_back(file);
  }
  for (const std::string& file : {options.html, options.perfetto}) {
    if (!file.empty()) {
      check_writable(file);
    }
  }
}

/// A gate that cannot see everything does not pass.
std::vector<std::string> failed_gates(const memtrace::Report& report, std::uint64_t max_peak,
                                      const std::vector<std::string>& fail_on) {
  const memtrace::Usage& usage = report.usage;
  std::vector<std::string> failures;
  if ((max_peak != no_limit || !fail_on.empty()) &&
      (report.trace.processes.empty() || usage.lost_events > 0)) {
    failures.emplace_back("the trace is empty or incomplete, so it cannot pass a check");
  }
  const std::uint64_t peak =
      std::max(usage.peak_real_bytes.value_or(0), usage.peak_requested_bytes);
  if (peak > max_peak) {
    failures.push_back(fmt::format("the {} peak of {} is {} over --max-peak",
                                   peak == usage.peak_real_bytes ? "real" : "requested",
                                   format_size(peak), format_size(peak - max_peak)));
  }
  for (const std::string& kind : fail_on) {
    const auto count = std::ranges::count(
        report.findings, kind,
        [](const memtrace::Finding& found) { return memtrace::name_of(found.kind); });
    if (count > 0) {
      failures.push_back(fmt::format("--fail-on {}: {}", kind, format_count(count, "finding")));
    }
  }
  if (std::ranges::count(fail_on, "rounding-waste") > 0 && !usage.peak_real_bytes) {
    failures.emplace_back("--fail-on rounding-waste cannot be checked without a profile");
  }
  return failures;
}

}  // namespace

ExitStatus report_command(const ReportOptions& options, const Output& output) {
  check_options(options, output);
  const std::uint64_t max_peak = options.max_peak.empty() ? no_limit : parse_size(options.max_peak);
  Profiles profiles(options.profile, Profiles::WhenMissing::give_up);
  const memtrace::ProfileFor profile_for = profiles.finder();
  std::optional<memtrace::Report> before;
  if (!options.compared.empty()) {
    before.emplace(options.compared.front(), profile_for);
  }
  memtrace::Report report(before ? options.compared.back() : options.trace, profile_for);
  report.notes.insert(report.notes.end(), profiles.notes().begin(), profiles.notes().end());
  const std::vector<std::string> failures = failed_gates(report, max_peak, options.fail_on);

  if (report.trace.processes.empty() || (before && before->trace.processes.empty())) {
    warn_nothing_intercepted();
  }
  Json document;
  if (before) {
    const memtrace::Difference difference = memtrace::compare(*before, report, options.top);
    output.print(difference.text);
    document = *difference.document;
  } else {
    output.print(report.trace.processes.empty() ? "" : memtrace::render_text(report, options.top));
    document = output.json.empty() ? Json() : memtrace::to_json(report);
  }
  document["failed_gates"] = failures;
  output.save(document);
  if (!options.html.empty()) {
    write_file(options.html, memtrace::render_html(report));
  }
  if (!options.perfetto.empty()) {
    memtrace::save_perfetto(options.perfetto, report);
  }
  std::ranges::for_each(failures, tell);
  return failures.empty() ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
