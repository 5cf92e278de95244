#pragma once

// The options of `probe`, `trace`, `report`, `plan`, `run` and `optimize`.

#include "apps/cli/commands.hpp"
#include "apps/cli/common/option_checks.hpp"
#include "apps/cli/kernels/options.hpp"
#include "memtrace/findings/finding.hpp"

namespace tactus::cli {

inline void add_program(CLI::App& command, Program& program) {
  command.add_option("--via", program.via, "How to get between the program and its driver")
      ->check(CLI::IsMember({"auto", "layer", "preload"}))
      ->capture_default_str();
}

inline CLI::Option* add_file(CLI::App& command, const char* name, std::string& file,
                             const char* help) {
  return command.add_option(name, file, help)->type_name("FILE")->capture_default_str();
}

inline void add_probe_options(CLI::App& command, ProbeOptions& options) {
  constexpr std::array<std::string_view, 10> kinds{
      "all",    "buffer",  "alloc-host-ptr", "svm",    "image", "device",
      "pinned", "managed", "stream-ordered", "pitched"};
  const std::array measuring{
      command.add_option("-d,--device", options.device, "The device")->capture_default_str(),
      add_list(command, "--kind", options.kinds,
               "Kinds of memory; default: buffer on OpenCL, device on CUDA")
          ->check(offering(kinds)),
      command
          .add_option("--budget", options.budget, "The most to hold; default: 1/16 of what is free")
          ->type_name("SIZE"),
      command.add_option("--sequences", options.sequences, "Validate on this many sequences")
          ->check(whole_number(1)),
      command.add_option("--seed", options.seed, "Of those sequences; default: a new one")
          ->check(whole_number(0))};
  add_file(command, "-o,--output", options.profile,
           "Save the profile here as well as in the cache");
  add_file(command, "--html", options.html, "Draw requested against real bytes on a page");
  CLI::Option* const show =
      add_file(command, "--show", options.shown, "Show a saved profile instead of probing");
  show->check(not_empty);
  for (CLI::Option* const option : measuring) {
    show->excludes(option);
  }
  command
      .add_option("--compare", options.compared,
                  "Compare a saved profile with a second one, or with a new probe")
      ->type_name("OLD [NEW]")
      ->expected(1, 2)
      ->excludes(show);
  command.add_option("--worker", options.worker_output)->group("");
}

inline void add_trace_options(CLI::App& command, TraceOptions& options) {
  add_file(command, "-o,--output", options.trace, "The trace to write");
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
  command.add_option("--max-peak", options.max_peak, "A higher peak is exit status 1")
      ->check(not_empty)
      ->type_name("SIZE");
  add_list(command, "--fail-on", options.fail_on, "A finding of these kinds is exit status 1")
      ->check(offering(memtrace::finding_names));
}

inline void add_planning(CLI::App& command, PlanningOptions& options) {
  command.add_option("--time-limit", options.time_limit, "Search this long at most; 10 is seconds")
      ->check(not_empty)
      ->type_name("TIME");
  command
      .add_option("--effort", options.effort,
                  "Millions of search steps for each pool; default: 1000, or all that "
                  "--time-limit allows")
      ->check(whole_number(0));
  command.add_option("--seed", options.seed, "Of the search")
      ->check(whole_number(0))
      ->capture_default_str();
  command.add_flag("--short-lifetimes", options.short_lifetimes,
                   "Give OpenCL buffers memory only from first use to last; trusts the trace");
  command.add_flag("--zero-copy", options.zero_copy,
                   "Let buffers share the host arrays that they mirror");
}

inline void add_plan_options(CLI::App& command, PlanOptions& options) {
  command
      .add_option("TRACE", options.traces,
                  "The traces to read, or one CSV file of id,lower,upper,size")
      ->capture_default_str();
  add_file(command, "-o,--output", options.plan, "The plan, or the CSV file, to write");
  add_file(command, "--profile", options.profile, "Use this profile, not the cached one");
  command
      .add_option("--capacity", options.capacity,
                  std::string("Search until it fits this, by default for ") + capacity_time_limit +
                      " at most; if not, exit status 1")
      ->check(not_empty)
      ->type_name("SIZE");
  add_planning(command, options.planning);
}

inline void add_run_options(CLI::App& command, RunOptions& options) {
  CLI::Option* const plan = add_file(command, "--plan", options.plan,
                                     "Take this pool up front; without it the pool learns")
                                ->check(not_empty);
  add_file(command, "--trace", options.driver_trace, "Also trace what still reaches the driver");
  command.add_flag("--strict", options.strict, "Refuse requests that the plan has no room for")
      ->needs(plan);
  command
      .add_option("--limit", options.limit, "Refuse requests that would take the pool above this")
      ->check(not_empty)
      ->type_name("SIZE");
  command.add_flag("--poison", options.poison, "Fill each new buffer with 0xFF bytes");
  command
      .add_flag("--zero-copy", options.zero_copy,
                "Let the buffers that the plan names share their host arrays")
      ->needs(plan);
  command.add_flag("--wait-on-free", options.wait_on_free, "Keep every wait of cudaFree");
  command.add_flag("--no-pageable-access", options.no_pageable_access,
                   "Promise that CUDA kernels use no ordinary host memory");
  add_spread_options(command, options.spread);
  add_program(command, options.program);
}

inline void add_optimize_options(CLI::App& command, OptimizeOptions& options) {
  add_file(command, "-o,--output", options.plan, "The plan to write");
  add_file(command, "--profile", options.profile, "Use this profile, not the cached one");
  command.add_option("--runs", options.runs, "Timed runs each way; three traced runs are added")
      ->check(whole_number(1))
      ->capture_default_str();
  command.add_option("--compare", options.output_files, "Also compare a file that it writes")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_planning(command, options.planning);
  add_program(command, options.program);
}

}  // namespace tactus::cli
