#include <nlohmann/json.hpp>

#include "apps/cli/commands.hpp"
#include "apps/cli/pool_run.hpp"
#include "apps/cli/trace_run.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::cli {

ExitStatus run_command(const RunOptions& options, const Output& output) {
  const std::optional<Plan> plan =
      options.plan.empty() ? std::nullopt : std::optional(load_plan(options.plan));
  const TemporaryDirectory scratch;
  const Path channel = scratch.path() / "pool";
  ChildSetup setup = with_injection(options.program, scratch.path());
  enable_pool(setup, channel, plan);
  const ChildResult child =
      options.driver_trace.empty()
          ? run_child(setup)
          : run_traced(setup, environment::actual_trace, options.driver_trace).child;

  const PoolSummary summary = read_pool_summary(channel);
  if (summary.processes == 0) {
    warn_nothing_intercepted();
  } else {
    for (const std::string& line : summary.lines()) {
      tell(line);
    }
  }
  Json document = new_document("run-result", 1);
  summary.add_to(document);
  output.save(document);
  return child.exit_status();
}

}  // namespace tactus::cli
