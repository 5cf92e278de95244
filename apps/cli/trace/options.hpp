#pragma once

#include "apps/cli/common/option_checks.hpp"
#include "apps/cli/trace/commands.hpp"
#include "apps/workflows/reporting/gates.hpp"

namespace tactus::cli {

inline void add_trace_options(CLI::App& command, TraceOptions& options) {
  add_file(command, "-o,--output", options.trace, "The trace to write");
  command.add_flag("--times", options.times, "Measure each command's time on the device");
  command
      .add_option("--keep", options.keep, "Keep only the latest events, and the slowest iterations")
      ->check(not_empty)
      ->type_name("SIZE");
  add_program(command, options.program);
}

inline void add_report_options(CLI::App& command, ReportOptions& options) {
  CLI::Option* const trace = add_file(command, "TRACE", options.trace, "The trace to read");
  add_file(command, "--profile", options.profile, "Use this profile, not the cached one");
  command.add_option("--top", options.top, "How many findings and call sites to show")
      ->check(whole_number(0))
      ->capture_default_str();
  add_file(command, "--html", options.html, "Draw it on one page that works offline");
  add_file(command, "--perfetto", options.perfetto, "Export it for ui.perfetto.dev");
  command.add_option("--diff", options.compared, "Compare two traces; other options apply to B")
      ->type_name("A B")
      ->expected(2)
      ->excludes(trace);
  add_text(command, "--max-peak", "SIZE", options.max_peak,
           "A higher peak of buffers is exit status 1");
  add_text(command, "--max-total", "SIZE", options.max_total, "A higher total is exit status 1");
  add_text(command, "--deadline", "TIME", options.deadline, "A slower iteration is exit status 1");
  add_text(command, "--range", "NAME", options.range, "The range that marks the iterations");
  command.add_option("--warm-up", options.warm_up, "Leave out the first N iterations")
      ->check(whole_number(0));
  add_file(command, "--samples", options.samples, "Write the iterations' latencies, for wcet");
  std::vector<std::string_view> kinds(memtrace::finding_names.begin(),
                                      memtrace::finding_names.end());
  kinds.push_back(workflows::all_hazards);
  add_list(command, "--fail-on", options.fail_on, "A finding of these kinds is exit status 1")
      ->check(suggesting(kinds));
  add_file(command, "--suppressions", options.suppressions,
           "Leave out the findings that its rules match")
      ->check(not_empty);
}

}  // namespace tactus::cli
