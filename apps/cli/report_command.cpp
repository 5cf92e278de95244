#include "apps/cli/commands.hpp"
#include "apps/cli/profiles.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::cli {

ExitStatus report_command(const ReportOptions& options, const Output& output) {
  Profiles profiles(options.profile, Profiles::WhenMissing::give_up);
  const trace::Trace trace = trace::load_trace(options.trace);
  const memtrace::Symbolizer symbols(trace);
  memtrace::Report report{trace, profiles.measure(trace),
                          memtrace::find_call_sites(trace, symbols)};
  report.notes = memtrace::notes_on(trace, report.usage, symbols);
  report.notes.insert(report.notes.end(), profiles.notes().begin(), profiles.notes().end());
  if (trace.processes.empty()) {
    warn_nothing_intercepted();
  } else {
    output.print(memtrace::render_text(report, options.top_sites));
  }
  if (!output.json.empty()) {
    memtrace::save_json(output.json_path(), report);
  }
  return {};
}

}  // namespace tactus::cli
