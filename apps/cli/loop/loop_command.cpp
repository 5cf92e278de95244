#include <nlohmann/json.hpp>

#include "apps/cli/loop/commands.hpp"
#include "apps/cli/loop/loop_output.hpp"
#include "apps/cli/loop/modes.hpp"
#include "apps/cli/loop/schedule_output.hpp"
#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/loops/loop_run.hpp"
#include "apps/workflows/process/stop_signal.hpp"
#include "core/base/fail.hpp"

namespace tactus::cli {
namespace {

ExitStatus run_and_report(const workflows::LoopOptions& options, const rtexec::LoopSpec& spec,
                          const Output& output) {
  const workflows::LoopOutcome outcome = workflows::run_loop(options, spec, terminal_progress());
  output.print(loop_text(outcome));
  output.save(loop_json(outcome));
  if (!options.html.empty()) {
    write_file(options.html, schedule_page(*outcome.schedule, outcome.statistics));
  }
  if (outcome.samples) {
    outcome.samples->finish();
  }
  if (workflows::stop_signal() != 0) {
    return {.signal = workflows::stop_signal()};
  }
  return report_failures(outcome.failures());
}

}  // namespace

ExitStatus loop_command(const workflows::LoopOptions& options, const Output& output) {
  check_output("--samples", options.samples, {options.spec, output.json});
  check_output("--html", options.html,
               {options.spec, options.schedule, options.samples, output.json});
  const JsonField root = rtexec::open_spec(options.spec);
  if (rtexec::has_tasks(root)) {
    if (!(options.algorithm + options.schedule + options.html).empty()) {
      fail("--algorithm, --schedule and --html are for a single loop, and {} is a set of tasks",
           options.spec);
    }
    return tasks_command(options, rtexec::read_tasks_spec(root, options.spec), output);
  }
  rtexec::LoopSpec spec = rtexec::read_loop_spec(root, options.spec);
  workflows::apply_options(options, spec);
  return options.compare ? compare_command(options, spec, output)
                         : run_and_report(options, spec, output);
}

}  // namespace tactus::cli
