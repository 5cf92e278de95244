#pragma once

#include <map>

#include "apps/workflows/optimizing/comparison.hpp"
#include "apps/workflows/optimizing/optimize_settings.hpp"
#include "apps/workflows/pooling/pool_run.hpp"
#include "apps/workflows/process/replayed_input.hpp"
#include "apps/workflows/tracing/trace_run.hpp"

namespace tactus::workflows {

/// Runs the program again and again under the same conditions, and records each run's outputs.
class Trials {
 public:
  explicit Trials(const OptimizeSettings& options);

  Path scratch(const char* name) const;

  /// The one run that the user sees. It also fills the driver's kernel cache for the timed ones.
  TracedRun trace_first(RunSeries& series, const Progress::Listener& show_output);
  void trace_bare(RunSeries& series);
  PoolSummary trace_pooled(const Plan& plan, RunSeries& series);
  void time_bare(RunSeries& series);
  void time_pooled(const Plan& plan, RunSeries& series);

  bool has_output_to_compare() const;

 private:
  ChildSetup injected() const;
  ChildSetup redirect(ChildSetup setup);
  void record(const ChildResult& run, RunSeries& series);

  const OptimizeSettings& options_;
  TemporaryDirectory scratch_;
  ReplayedInput input_;
  Descriptor silence_;
  Descriptor output_;
  /// A file that an earlier run left must not pass for this run's.
  std::map<std::string, std::int64_t> earlier_writes_;
  bool has_run_ = false;
  bool printed_anything_ = false;
};

}  // namespace tactus::workflows
