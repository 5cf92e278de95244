#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

#include "apps/cli/pool/commands.hpp"
#include "apps/cli/pool/pool_output.hpp"
#include "apps/workflows/optimizing/comparison.hpp"
#include "apps/workflows/planning/planning.hpp"
#include "apps/workflows/pooling/pool_run.hpp"
#include "apps/workflows/probing/profiles.hpp"
#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/injection.hpp"
#include "apps/workflows/process/replayed_input.hpp"
#include "apps/workflows/tracing/trace_run.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/base/quiet_write.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::cli {
namespace {

/// In nanoseconds, or 0 if the file is not there. A program cannot set this time back.
std::int64_t last_change(const std::string& file) {
  struct stat status {};
  return ::stat(file.c_str(), &status) != 0
             ? 0
             : status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
}

/// Runs the program again and again under the same conditions, and notes what each run puts out.
class Trials {
 public:
  explicit Trials(const OptimizeOptions& options)
      : options_(options), input_(scratch("input")), silence_("/dev/null", O_WRONLY) {}

  Path scratch(const char* name) const {
    return scratch_.path() / name;
  }

  /// The one run that the user sees. It also fills the driver's kernel cache for the timed ones.
  TracedRun trace_first(Side& side) {
    ChildSetup setup = redirect(injected());
    setup.error = -1;
    const TracedRun run = run_traced(setup, environment::requested_trace, scratch("first"));
    const MappedFile output(scratch("output"));
    write_quietly(STDOUT_FILENO, output.bytes());
    printed_anything_ = !output.bytes().empty();
    note(run.child, side);
    return run;
  }

  void trace_bare(Side& side) {
    note(run_traced(redirect(injected()), environment::requested_trace, scratch("before")).child,
         side);
  }

  PoolSummary trace_pooled(const Plan& plan, Side& side) {
    ChildSetup setup = injected();
    const PoolRun pool(setup, scratch_.path(), plan);
    note(run_traced(redirect(setup), environment::actual_trace, scratch("after")).child, side);
    return pool.summary();
  }

  void time_bare(Side& side) {
    side.timed_runs.push_back(run_child(redirect({.command = options_.program.command})));
    note(side.timed_runs.back(), side);
  }

  void time_pooled(const Plan& plan, Side& side) {
    ChildSetup setup = injected();
    const PoolRun pool(setup, scratch_.path(), plan);
    side.timed_runs.push_back(run_child(redirect(setup)));
    note(side.timed_runs.back(), side);
  }

  bool has_output_to_compare() const {
    return printed_anything_ || !options_.output_files.empty();
  }

 private:
  ChildSetup injected() const {
    return with_injection(options_.program, scratch_.path());
  }

  ChildSetup redirect(ChildSetup setup) {
    output_ = Descriptor(scratch("output"), O_WRONLY | O_CREAT | O_TRUNC);
    earlier_writes_.clear();
    for (const std::string& file : options_.output_files) {
      earlier_writes_[file] = last_change(file);
    }
    setup.input = input_.next();
    setup.output = output_.get();
    setup.error = silence_.get();
    return setup;
  }

  void note(const ChildResult& run, Side& side) {
    if (run.interruption != 0) {
      throw Interrupted{run.interruption};
    }
    std::vector<std::uint64_t> outputs{static_cast<std::uint64_t>(run.wait_status),
                                       digest(MappedFile(scratch("output")).bytes())};
    for (const std::string& file : options_.output_files) {
      // A run that failed may have written nothing; its status already sets it apart.
      const bool is_written = run.wait_status == 0 && last_change(file) != earlier_writes_.at(file);
      if (!is_written && run.wait_status == 0 && !has_run_) {
        fail("the program did not write {}, so --compare has nothing to check", file);
      }
      outputs.push_back(is_written ? digest(MappedFile(file).bytes()) : 0);
    }
    side.outputs.push_back(std::move(outputs));
    has_run_ = true;
  }

  const OptimizeOptions& options_;
  TemporaryDirectory scratch_;
  ReplayedInput input_;
  Descriptor silence_;
  Descriptor output_;
  /// A file that an earlier run left must not pass for this run's.
  std::map<std::string, std::int64_t> earlier_writes_;
  bool has_run_ = false;
  bool printed_anything_ = false;
};

void add_usage(Profiles& profiles, const Path& trace, Side& side) {
  const memtrace::Usage usage =
      memtrace::measure_usage(trace::load_trace(trace), profiles.finder());
  side.driver_allocations = usage.driver_allocations;
  side.peak_real_bytes = usage.peak_real_bytes;
}

int fatal_signal(const Side& side) {
  for (const ChildResult& run : side.timed_runs) {
    if (WIFSIGNALED(run.wait_status)) {
      return WTERMSIG(run.wait_status);
    }
  }
  return 0;
}

std::string describe_output(const Comparison& comparison, bool has_output) {
  const std::optional<bool> same = comparison.same_output();
  if (!same) {
    return "THE OUTPUT IS NOT CHECKED: it varies from run to run even without the pool";
  }
  if (!*same) {
    return "THE OUTPUT OR EXIT STATUS DIFFERS under the pool; do not use it. Does the program read "
           "a buffer that it has not written, or one that it has released?";
  }
  return has_output ? "the output is the same"
                    : "the exit status is the same; the program printed nothing, so name the files "
                      "that it writes with --compare";
}

void tell_verdict(const OptimizeOptions& options, const Comparison& comparison) {
  const std::vector<std::string> costs = comparison.costs();
  if (!costs.empty()) {
    tell(fmt::format("worse with the pool: {}", fmt::join(costs, ", ")));
  }
  if (comparison.gains().empty()) {
    tell(fmt::format("nothing to gain: the pool saves too little to matter (plan saved as {})",
                     options.plan));
    return;
  }
  tell(fmt::format("better with the pool: {}", fmt::join(comparison.gains(), ", ")));
  tell(fmt::format("{}: {} -- {}", costs.empty() ? "to use it" : "if that trade suits you",
                   quote_command({"tactus", "run", "--plan", options.plan}),
                   quote_command(options.program.command)));
}

ExitStatus optimize(const OptimizeOptions& options, const Output& output) {
  Profiles profiles(options.profile, Profiles::WhenMissing::probe, terminal_progress());
  check_writable(options.plan);
  // Only to refuse a bad option before the program is run.
  planner_options(options.planning, "");
  Trials trials(options);
  Comparison comparison;
  const TracedRun first = trials.trace_first(comparison.before);
  if (first.child.wait_status != 0) {
    tell("the program failed before the pool was tried, so no plan was made");
    return first.child.exit_status();
  }
  if (first.processes == 0) {
    warn_nothing_intercepted();
    fail("there is nothing to optimize");
  }
  tell(fmt::format("running the program {} more times to compare", 2 * options.runs + 2));
  // A run that compiles its kernels frees its buffers at other moments than a warm one does.
  trials.trace_bare(comparison.before);
  const Plan plan =
      optimizer::make_plan(std::vector{optimizer::load_plan_input(trials.scratch("first")),
                                       optimizer::load_plan_input(trials.scratch("before"))},
                           planner_options(options.planning, options.profile));
  const PoolSummary pool = trials.trace_pooled(plan, comparison.after);
  // In turn, so that a change in the machine's load falls on both.
  for (unsigned round = 0; round < options.runs; ++round) {
    trials.time_pooled(plan, comparison.after);
    trials.time_bare(comparison.before);
  }
  // Last, because probing loads a driver, and children start out with our resident size.
  add_usage(profiles, trials.scratch("before"), comparison.before);
  add_usage(profiles, trials.scratch("after"), comparison.after);

  // These two rest on the check, so an output that cannot be checked is as bad as a wrong one.
  const bool trusts_trace = plan.short_lifetimes || (plan.zero_copy && !plan.mirrored.empty());
  const bool is_confirmed = comparison.same_output() == true && trials.has_output_to_compare() &&
                            pool.mirrors_broken + pool.late_uses == 0;
  const bool differs = comparison.same_output() == false || (trusts_trace && !is_confirmed);
  if (const int signal = fatal_signal(comparison.after)) {
    tell(fmt::format("under the pool the program was ended by signal {} ({})", signal,
                     ::strsignal(signal)));
  } else {
    write_quietly(STDERR_FILENO, comparison.table());
  }
  for (const std::vector<std::string>& lines :
       {pool_lines(pool), notes_on(plan), profiles.notes()}) {
    for (const std::string& line : lines) {
      tell(line);
    }
  }
  tell(describe_output(comparison, trials.has_output_to_compare()));
  if (!differs) {
    save_plan(options.plan, plan);
    tell_verdict(options, comparison);
  } else if (trusts_trace) {
    tell(
        "no plan is saved: --zero-copy and --short-lifetimes need an output that is checked and "
        "stays the same. Try without them");
  }
  Json document = new_document("optimize-result", 1);
  comparison.add_to(document);
  document["plan"] = differs ? Json(nullptr) : Json(options.plan);
  add_pool(document["pool"], pool);
  output.save(document);
  return differs ? check_failed : ExitStatus{};
}

}  // namespace

ExitStatus optimize_command(const OptimizeOptions& options, const Output& output) {
  try {
    return optimize(options, output);
  } catch (const Interrupted& interrupted) {
    return {.signal = interrupted.signal};
  }
}

}  // namespace tactus::cli
