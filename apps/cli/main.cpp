// The command line. Only this file, and the headers of options that it includes, know the
// parser.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>

#include "apps/cli/commands.hpp"
#include "apps/cli/graph_options.hpp"
#include "apps/cli/option_checks.hpp"
#include "apps/cli/rewrite_options.hpp"
#include "apps/cli/spread_options.hpp"
#include "apps/cli/timing_options.hpp"
#include "core/device/catalog.hpp"
#include "tactus/error.hpp"

namespace tactus::cli {
namespace {

constexpr ExitStatus bad_input{.code = 2};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tactus " TACTUS_VERSION);
    app_.require_subcommand(0, 1);
    add("devices", "List the devices", [this] { return devices_command(output_); });
    add_probe();
    add_trace();
    add_report();
    add_plan();
    add_run();
    add_optimize();
    add_analyze_options(add("analyze", "Show what kernels touch, and whether they can be split",
                            [this] { return analyze_command(analyze_, output_); }),
                        analyze_);
    add_loop_options(add("loop", "Run a control loop, or a set of tasks, against deadlines",
                         [this] { return loop_command(loop_, output_); }),
                     loop_);
    add_wcet_options(add("wcet", "Find a probabilistic bound from measured times",
                         [this] { return wcet_command(wcet_, output_); }),
                     wcet_);
    add_graph_commands();
    add_rewrite_options(add("rewrite", "Make generated CUDA fit for a control loop",
                            [this] { return rewrite_command(rewrite_, output_); }),
                        rewrite_);
  }

  ExitStatus execute(int argc, char** argv) {
    // The words after "--" are kept from the parser, which would take "[a,b]" for a list.
    char** const end = argv + argc;
    char** const separator = std::find(argv, end, std::string_view("--"));
    const bool wraps = separator != end && wrapping_.contains(argv[1]);
    try {
      app_.parse(static_cast<int>((wraps ? separator : end) - argv), argv);
    } catch (const CLI::ExtrasError& error) {
      const bool lacks_separator = !wraps && wrapping_.contains(argv[1]);
      throw Error(error.what() + std::string(lacks_separator ? "; put -- before the program"
                                                             : "; see tactus --help"));
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? ExitStatus{} : bad_input;
    }
    if (!chosen_) {
      std::fputs(app_.help().c_str(), stderr);
      return bad_input;
    }
    if (const auto wrapper = wrapping_.find(argv[1]); wrapper != wrapping_.end()) {
      if (!wraps || separator + 1 == end) {
        throw Error("give the program after --, as in: tactus " + wrapper->first + " -- CMD...");
      }
      wrapper->second->command.assign(separator + 1, end);
    }
    if (!output_.json.empty()) {
      check_json_is_apart();
      check_writable(output_.json_path());
    }
    return chosen_();
  }

 private:
  void check_json_is_apart() const {
    std::vector<std::string> files = plan_.traces;
    files.insert(files.end(),
                 {trace_.trace, report_.trace, report_.profile, run_.plan, plan_.profile,
                  run_.driver_trace, optimize_.plan, optimize_.profile, loop_.spec, wcet_.samples,
                  wcet_.noise, analyze_.source, loop_.schedule, graph_.input, schedule_.graph,
                  classify_.kernels.file, scale_.kernels.file});
    check_apart("--json", output_.json, files);
  }

  CLI::App& add(const char* name, const char* summary, const std::function<ExitStatus()>& action) {
    CLI::App& command = *app_.add_subcommand(name, summary);
    command.add_option("--json", output_.json, "Also write the result as JSON; - is stdout")
        ->type_name("FILE");
    command.callback([this, action] { chosen_ = action; });
    return command;
  }

  void add_program(CLI::App& command, Program& program) {
    command.add_option("--via", program.via, "How to get between the program and its driver")
        ->check(CLI::IsMember({"auto", "layer", "preload"}))
        ->capture_default_str();
    command.footer("The program and its arguments follow the options, after --.");
    wrapping_[command.get_name()] = &program;
  }

  static CLI::Option* add_file(CLI::App& command, const char* name, std::string& file,
                               const char* help) {
    return command.add_option(name, file, help)->type_name("FILE")->capture_default_str();
  }

  void add_probe() {
    CLI::App& command = add("probe", "Find what a device's allocator really charges",
                            [this] { return probe_command(probe_, output_); });
    const std::array measuring{
        command.add_option("-d,--device", probe_.device, "The device")->capture_default_str(),
        add_list(command, "--kind", probe_.kinds,
                 "Kinds of memory, or all. OpenCL: buffer (default), alloc-host-ptr, svm, "
                 "image. CUDA: device (default), pinned, managed, stream-ordered, pitched"),
        command
            .add_option("--budget", probe_.budget,
                        "The most to hold; default: 1/16 of what is free")
            ->type_name("SIZE"),
        command.add_option("--sequences", probe_.sequences, "Validate on this many sequences")
            ->check(whole_number(1)),
        command.add_option("--seed", probe_.seed, "Of those sequences; default: a new one")
            ->check(whole_number(0))};
    add_file(command, "-o,--output", probe_.profile,
             "Save the profile here as well as in the cache");
    add_file(command, "--html", probe_.html, "Draw requested against real bytes on a page");
    CLI::Option* const show =
        add_file(command, "--show", probe_.shown, "Show a saved profile instead of probing");
    show->check(not_empty);
    for (CLI::Option* const option : measuring) {
      show->excludes(option);
    }
    command
        .add_option("--compare", probe_.compared,
                    "Compare a saved profile with a second one, or with a new probe")
        ->type_name("OLD [NEW]")
        ->expected(1, 2)
        ->excludes(show);
    command.add_option("--worker", probe_.worker_output)->group("");
  }

  void add_trace() {
    CLI::App& command = add("trace", "Record a program's allocations and commands",
                            [this] { return trace_command(trace_, output_); });
    add_file(command, "-o,--output", trace_.trace, "The trace to write");
    add_program(command, trace_.program);
  }

  void add_report() {
    CLI::App& command = add("report", "Show a trace's peaks, and what to change",
                            [this] { return report_command(report_, output_); });
    CLI::Option* const trace = add_file(command, "TRACE", report_.trace, "The trace to read");
    add_file(command, "--profile", report_.profile, "Use this profile, not the cached one");
    command.add_option("--top", report_.top, "How many findings and call sites to show")
        ->check(whole_number(0))
        ->capture_default_str();
    add_file(command, "--html", report_.html, "Draw it on one page that works offline");
    add_file(command, "--perfetto", report_.perfetto, "Export it for ui.perfetto.dev");
    command.add_option("--diff", report_.compared, "Compare two traces; other options apply to B")
        ->type_name("A B")
        ->expected(2)
        ->excludes(trace);
    command.add_option("--max-peak", report_.max_peak, "A higher peak is exit status 1")
        ->check(not_empty)
        ->type_name("SIZE");
    add_list(command, "--fail-on", report_.fail_on, "A finding of these kinds is exit status 1");
  }

  static void add_planning(CLI::App& command, PlanningOptions& options) {
    command
        .add_option("--time-limit", options.time_limit, "Search this long at most; 10 is seconds")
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

  void add_plan() {
    CLI::App& command = add("plan", "Lay out a pool that serves the traced runs",
                            [this] { return plan_command(plan_, output_); });
    command
        .add_option("TRACE", plan_.traces,
                    "The traces to read, or one CSV file of id,lower,upper,size")
        ->capture_default_str();
    add_file(command, "-o,--output", plan_.plan, "The plan, or the CSV file, to write");
    add_file(command, "--profile", plan_.profile, "Use this profile, not the cached one");
    command
        .add_option("--capacity", plan_.capacity, "Stop once it fits this; if not, exit status 1")
        ->check(not_empty)
        ->type_name("SIZE");
    add_planning(command, plan_.planning);
  }

  void add_run() {
    CLI::App& command = add("run", "Run a program from a pool, on one device or several",
                            [this] { return run_command(run_, output_); });
    CLI::Option* const plan = add_file(command, "--plan", run_.plan,
                                       "Take this pool up front; without it the pool learns")
                                  ->check(not_empty);
    add_file(command, "--trace", run_.driver_trace, "Also trace what still reaches the driver");
    command.add_flag("--strict", run_.strict, "Refuse requests that the plan has no room for")
        ->needs(plan);
    command
        .add_option("--limit", run_.limit, "Refuse requests that would take the pool above this")
        ->check(not_empty)
        ->type_name("SIZE");
    command.add_flag("--poison", run_.poison, "Fill each new buffer with 0xFF bytes");
    command
        .add_flag("--zero-copy", run_.zero_copy,
                  "Let the buffers that the plan names share their host arrays")
        ->needs(plan);
    command.add_flag("--wait-on-free", run_.wait_on_free, "Keep every wait of cudaFree");
    command.add_flag("--no-pageable-access", run_.no_pageable_access,
                     "Promise that CUDA kernels use no ordinary host memory");
    add_spread_options(command, run_.spread);
    add_program(command, run_.program);
  }

  void add_optimize() {
    CLI::App& command = add("optimize", "Trace, plan and pool a program, and compare the results",
                            [this] { return optimize_command(optimize_, output_); });
    add_file(command, "-o,--output", optimize_.plan, "The plan to write");
    add_file(command, "--profile", optimize_.profile, "Use this profile, not the cached one");
    command
        .add_option("--runs", optimize_.runs, "Timed runs each way; three traced runs are added")
        ->check(whole_number(1))
        ->capture_default_str();
    command.add_option("--compare", optimize_.output_files, "Also compare a file that it writes")
        ->type_name("FILE")
        ->allow_extra_args(false);
    add_planning(command, optimize_.planning);
    add_program(command, optimize_.program);
  }

  void add_graph_commands() {
    add_graph_options(add("graph", "Extract the task graph of a trace, a host program or a loop",
                          [this] { return graph_command(graph_, output_); }),
                      graph_);
    add_schedule_options(add("schedule", "Place a task graph on its processors",
                             [this] { return schedule_command(schedule_, output_); }),
                         schedule_);
    add_classify_options(add("classify", "Find what holds kernels back, and which can share a GPU",
                             [this] { return classify_command(classify_, output_); }),
                         classify_);
    add_scale_options(add("scale", "Run a kernel on 1 to N cores, and recommend how many",
                          [this] { return scale_command(scale_, output_); }),
                      scale_);
  }

  CLI::App app_{"Tactus makes GPU programs predictable in memory and time.", "tactus"};
  std::function<ExitStatus()> chosen_;
  /// The commands that wrap a program, and where each keeps it.
  std::map<std::string, Program*> wrapping_;
  Output output_;
  ProbeOptions probe_{.device = std::string(device::default_device)};
  TraceOptions trace_;
  ReportOptions report_;
  PlanOptions plan_;
  RunOptions run_;
  OptimizeOptions optimize_;
  AnalyzeOptions analyze_;
  LoopOptions loop_;
  WcetOptions wcet_;
  GraphOptions graph_;
  ScheduleOptions schedule_;
  ClassifyOptions classify_;
  ScaleOptions scale_;
  RewriteOptions rewrite_;
};

/// Ends by the signal that ended the wrapped program, so that our parent sees what it would have.
int finish(ExitStatus status) {
  constexpr int signal_base = 128;
  if (std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
  if (status.signal == 0) {
    return status.code;
  }
  // Our own core dump would replace the program's.
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(status.signal, SIG_DFL);
  std::raise(status.signal);
  return signal_base + status.signal;
}

}  // namespace
}  // namespace tactus::cli

int main(int argc, char** argv) {
  using namespace tactus::cli;
  try {
    const ExitStatus status = CommandLine().execute(argc, argv);
    return finish(status);
  } catch (const tactus::DeadlineError& error) {
    std::fprintf(stderr, "tactus: %s\n", error.what());
    return check_failed.code;
  } catch (const std::bad_alloc&) {
    std::fputs("tactus: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tactus: error: %s\n", error.what());
  }
  return bad_input.code;
}
