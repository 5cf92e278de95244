#include <nlohmann/json.hpp>

#include "apps/cli/trace/commands.hpp"
#include "apps/workflows/probing/profiles.hpp"
#include "apps/workflows/reporting/gates.hpp"
#include "apps/workflows/reporting/iteration_samples.hpp"
#include "apps/workflows/reporting/untouched.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::cli {
namespace {

void check_options(const ReportOptions& options, const Output& output) {
  workflows::check_finding_names(options.fail_on);
  std::vector<std::string> taken = options.compared;
  taken.insert(taken.end(), {options.trace, options.profile, options.suppressions});
  for (const auto& [option, file] :
       {std::pair("--html", options.html), std::pair("--perfetto", options.perfetto),
        std::pair("--samples", options.samples), std::pair("--json", output.json)}) {
    check_apart(option, file, taken);
    taken.push_back(file);
  }
  for (const std::string& file : {options.html, options.perfetto, options.samples}) {
    if (!file.empty()) {
      check_writable(file);
    }
  }
}

memtrace::IterationOptions iteration_options(const ReportOptions& options) {
  memtrace::IterationOptions wanted{options.range, options.warm_up};
  wanted.slowest_count = std::max(wanted.slowest_count, options.top);
  if (!options.deadline.empty()) {
    wanted.deadline_ns = parse_duration(options.deadline).count();
    if (wanted.deadline_ns == 0U) {
      fail("--deadline must be longer than 0");
    }
  }
  return wanted;
}

/// Returns the notes on it, which the report has too.
std::vector<std::string> apply_suppressions(const std::vector<memtrace::SuppressionRule>& rules,
                                            memtrace::Report& report, Json& fields) {
  const memtrace::Suppressed suppressed = report.suppress(rules);
  fields["suppressed_findings"] = suppressed.findings;
  fields["unused_suppressions"] = Json::array();
  for (const memtrace::SuppressionRule& rule : suppressed.unused_rules) {
    fields["unused_suppressions"].push_back(rule.text);
  }
  std::vector<std::string> notes = memtrace::notes_on(suppressed);
  report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  return notes;
}

}  // namespace

ExitStatus report_command(const ReportOptions& options, const Output& output) {
  check_options(options, output);
  workflows::ReportGates gates{.fail_on = options.fail_on};
  if (!options.max_peak.empty()) {
    gates.max_peak_bytes = parse_size(options.max_peak);
  }
  if (!options.max_total.empty()) {
    gates.max_total_bytes = parse_size(options.max_total);
  }
  const memtrace::IterationOptions wanted = iteration_options(options);
  std::vector<memtrace::SuppressionRule> rules;
  if (!options.suppressions.empty()) {
    rules = memtrace::read_suppressions(options.suppressions);
  }
  workflows::Profiles profiles(options.profile, workflows::Profiles::WhenMissing::give_up);
  const memtrace::ProfileFor profile_for = profiles.finder();
  std::optional<memtrace::Report> before;
  if (!options.compared.empty()) {
    before.emplace(options.compared.front(), profile_for, workflows::untouched_by_analysis());
  }
  memtrace::Report report(before ? options.compared.back() : options.trace, profile_for,
                          workflows::untouched_by_analysis(), wanted);
  // Each kind of memory may give the same note.
  for (const std::string& note : profiles.notes()) {
    if (std::ranges::count(report.notes, note) == 0) {
      report.notes.push_back(note);
    }
  }
  Json suppression_fields = Json::object();
  std::vector<std::string> suppression_notes;
  if (!options.suppressions.empty()) {
    suppression_notes = apply_suppressions(rules, report, suppression_fields);
    if (before) {
      // Otherwise a suppressed finding would seem to have been fixed.
      before->suppress(rules);
    }
  }
  std::vector<std::string> failures =
      workflows::failed_gates(gates, report.usage, report.findings, report.trace.processes.empty());
  std::ranges::copy(workflows::failed_loop_gates(gates, report), std::back_inserter(failures));

  if (report.trace.processes.empty() || (before && before->trace.processes.empty())) {
    warn_nothing_intercepted();
  }
  Json document;
  if (before) {
    const memtrace::Difference difference = memtrace::compare(*before, report, options.top);
    output.print(difference.text);
    for (const std::string& note : suppression_notes) {
      output.print("Note: " + note + "\n");
    }
    document = *difference.document;
  } else {
    document = output.json.empty() ? Json() : memtrace::to_json(report);
    workflows::put_gated_findings_first(gates, report.findings);
    output.print(report.trace.processes.empty() ? "" : memtrace::render_text(report, options.top));
  }
  document["failed_gates"] = failures;
  document.update(suppression_fields);
  output.save(document);
  if (!options.html.empty()) {
    write_file(options.html, memtrace::render_html(report));
  }
  if (!options.perfetto.empty()) {
    memtrace::save_perfetto(options.perfetto, report);
  }
  if (!options.samples.empty()) {
    workflows::save_iteration_samples(options.samples, report);
  }
  return report_failures(failures);
}

}  // namespace tactus::cli
