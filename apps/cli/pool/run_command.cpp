#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/cli/pool/commands.hpp"
#include "apps/workflows/multidevice/multidevice_run.hpp"
#include "apps/workflows/pooling/pool_run.hpp"
#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/injection.hpp"
#include "apps/workflows/running/run.hpp"
#include "apps/workflows/tracing/trace_run.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "core/formats/trace_file.hpp"
#include "core/interpose/environment.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::cli {
namespace {

std::optional<Plan> plan_for(const RunOptions& options) {
  if (options.plan.empty()) {
    return std::nullopt;
  }
  Plan plan = load_plan(options.plan);
  if (options.zero_copy && plan.mirrored.empty()) {
    tell("the plan names no buffer that can share its host array, so --zero-copy does nothing");
  } else if (options.zero_copy && !plan.zero_copy) {
    tell("the pool still has slots for the shared buffers; plan with --zero-copy to drop them");
    plan.zero_copy = true;
  }
  // Both rest on the traced order of a buffer's commands, to which moving its bytes would add.
  if (options.spread.devices.size() > 1 && (plan.zero_copy || plan.short_lifetimes)) {
    fail("a plan with zero-copy or short lifetimes is for one device; plan again without them");
  }
  return plan;
}

PoolSettings settings_for(const RunOptions& options, const std::optional<Plan>& plan) {
  PoolSettings settings{.strict = options.strict,
                        .poison = options.poison,
                        .wait_on_free = options.wait_on_free,
                        .no_pageable_access = options.no_pageable_access};
  if (!options.limit.empty()) {
    settings.limit_bytes = parse_size(options.limit);
  }
  for (const PoolPlan& pool : plan ? std::span(plan->pools) : std::span<const PoolPlan>{}) {
    if (pool.pool_bytes > settings.limit_bytes) {
      fail("the plan's pool of {} is above --limit {}", format_exact_size(pool.pool_bytes),
           options.limit);
    }
  }
  return settings;
}

Json tell_refusals(const Path& refusals) {
  constexpr std::size_t most_shown = 5;
  const trace::Trace trace = trace::load_trace(refusals);
  Json sites = Json::array();
  for (const memtrace::CallSite& site :
       memtrace::find_call_sites(trace, memtrace::Symbolizer(trace)).sites) {
    sites.push_back({{"requests", site.allocations},
                     {"bytes", site.total_bytes},
                     {"frames", memtrace::frames_json(site)}});
    if (sites.size() <= most_shown) {
      tell(fmt::format("refused {} for {} from {}", format_count(site.allocations, "request"),
                       format_size(site.total_bytes), memtrace::place_text(site)));
    }
  }
  return sites;
}

}  // namespace

ExitStatus run_command(const RunOptions& options, const Output& output) {
  check_apart("--trace", options.driver_trace, {options.plan});
  const std::optional<Plan> plan = plan_for(options);
  const TemporaryDirectory scratch;
  const Path refusals = scratch.path() / "refusals";
  ChildSetup setup = with_injection(options.program, scratch.path());
  const PoolRun pool(setup, scratch.path(), plan, settings_for(options, plan));
  std::filesystem::create_directory(trace::parts_folder(refusals));
  setup.environment[environment::refused_trace] = trace::parts_folder(refusals);
  std::optional<SpreadRun> spread;
  if (!options.spread.devices.empty()) {
    spread.emplace(options.spread, setup, scratch.path());
  }
  const ChildResult child =
      options.driver_trace.empty()
          ? run_child(setup)
          : run_traced(setup, environment::actual_trace, options.driver_trace).child;

  const PoolSummary summary = pool.summary();
  if (summary.processes == 0) {
    warn_nothing_intercepted();
  } else {
    for (const std::string& line : summary.lines()) {
      tell(line);
    }
  }
  Json document = new_document("run-result", 1);
  summary.add_to(document);
  document["refusals"] = summary.refused > 0 ? tell_refusals(refusals) : Json::array();
  const ExitStatus status =
      spread ? spread->report(child.exit_status(), document) : child.exit_status();
  output.save_after_program(document);
  return status;
}

}  // namespace tactus::cli
