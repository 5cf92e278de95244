#include "apps/workflows/optimizing/trials.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/exit_status.hpp"
#include "apps/workflows/process/injection.hpp"
#include "apps/workflows/progress.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::workflows {
namespace {

/// In nanoseconds, or 0 if the file is not there. A program cannot set this time back.
std::int64_t last_change(const std::string& file) {
  struct stat status {};
  return ::stat(file.c_str(), &status) != 0
             ? 0
             : status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec;
}

}  // namespace

Trials::Trials(const OptimizeSettings& options)
    : options_(options), input_(scratch("input")), silence_("/dev/null", O_WRONLY) {}

Path Trials::scratch(const char* name) const {
  return scratch_.path() / name;
}

TracedRun Trials::trace_first(RunSeries& series, const Progress::Listener& show_output) {
  ChildSetup setup = redirect(injected());
  setup.error = -1;
  const TracedRun run = run_traced(setup, environment::requested_trace, scratch("first"));
  const MappedFile output(scratch("output"));
  show_output(output.bytes());
  printed_anything_ = !options_.ignores_stdout && !output.bytes().empty();
  record(run.child, series);
  return run;
}

void Trials::trace_bare(RunSeries& series) {
  record(run_traced(redirect(injected()), environment::requested_trace, scratch("before")).child,
         series);
}

PoolSummary Trials::trace_pooled(const Plan& plan, RunSeries& series) {
  ChildSetup setup = injected();
  const PoolRun pool(setup, scratch_.path(), plan, {.lean = options_.lean});
  record(run_traced(redirect(setup), environment::actual_trace, scratch("after")).child, series);
  return pool.summary();
}

void Trials::time_bare(RunSeries& series) {
  // A program that is to find a GPU needs the library even without the pool.
  const ChildSetup setup =
      options_.program.as_gpu ? injected() : ChildSetup{.command = options_.program.command};
  series.timed_runs.push_back(run_child(redirect(setup)));
  record(series.timed_runs.back(), series);
}

void Trials::time_pooled(const Plan& plan, RunSeries& series) {
  ChildSetup setup = injected();
  const PoolRun pool(setup, scratch_.path(), plan, {.lean = options_.lean});
  series.timed_runs.push_back(run_child(redirect(setup)));
  record(series.timed_runs.back(), series);
}

bool Trials::has_output_to_compare() const {
  return printed_anything_ || !options_.output_files.empty();
}

ChildSetup Trials::injected() const {
  return with_injection(options_.program, scratch_.path());
}

ChildSetup Trials::redirect(ChildSetup setup) {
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

void Trials::record(const ChildResult& run, RunSeries& series) {
  if (run.interruption != 0) {
    throw Interrupted{run.interruption};
  }
  std::vector<std::uint64_t> outputs{static_cast<std::uint64_t>(run.wait_status)};
  if (!options_.ignores_stdout) {
    outputs.push_back(digest(MappedFile(scratch("output")).bytes()));
  }
  for (const std::string& file : options_.output_files) {
    // A run that failed may have written nothing; its status already sets it apart.
    const bool is_written = run.wait_status == 0 && last_change(file) != earlier_writes_.at(file);
    if (!is_written && run.wait_status == 0 && !has_run_) {
      fail("the program did not write {}, so --compare has nothing to check", file);
    }
    outputs.push_back(is_written ? digest(MappedFile(file).bytes()) : 0);
  }
  series.outputs.push_back(std::move(outputs));
  has_run_ = true;
}

}  // namespace tactus::workflows
