#include "apps/cli/commands.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "optimizer/plan/planner.hpp"

namespace tactus::cli {
namespace {

trace::Trace load_for_planning(const std::string& path, const std::string& plan) {
  std::error_code absent;
  if (std::filesystem::equivalent(path, plan, absent)) {
    fail("the plan would replace its own trace, {}; choose another name for -o", path);
  }
  trace::Trace trace = trace::load_trace(path);
  if (trace.processes.empty()) {
    fail("{} holds no OpenCL call, because nothing was intercepted; there is nothing to plan",
         path);
  }
  for (const trace::Process& process : trace.processes) {
    if (process.header.lost_events > 0) {
      tell(fmt::format("warning: {} lost events, so the plan covers only its start", path));
      break;
    }
  }
  return trace;
}

}  // namespace

ExitStatus plan_command(const PlanOptions& options, const Output& output) {
  std::vector<trace::Trace> traces;
  traces.reserve(options.traces.size());
  for (const std::string& path : options.traces) {
    traces.push_back(load_for_planning(path, options.plan));
  }
  const Plan plan = optimizer::make_plan(traces);
  save_plan(options.plan, plan);
  if (!output.json.empty()) {
    save_plan(output.json_path(), plan);
  }
  TextTable table;
  table.add({"PROGRAM", "CONTEXT", "BUFFERS", "SLOTS", "POOL", "LOWER BOUND"});
  for (const PoolPlan& pool : plan.pools) {
    table.add({pool.program, std::to_string(pool.context), std::to_string(pool.buffers),
               std::to_string(pool.slots.size()), format_size(pool.pool_bytes),
               format_size(pool.lower_bound_bytes)});
  }
  output.print(plan.pools.empty() ? "The program made no buffer that a pool can serve.\n"
                                  : table.render(0));
  output.print(fmt::format("Saved as {}\n", options.plan));
  return {};
}

}  // namespace tactus::cli
