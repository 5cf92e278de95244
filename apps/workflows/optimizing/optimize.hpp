#pragma once

#include "apps/workflows/optimizing/comparison.hpp"
#include "apps/workflows/optimizing/optimize_settings.hpp"
#include "apps/workflows/pooling/pool_run.hpp"
#include "apps/workflows/tracing/trace_run.hpp"

namespace tactus::workflows {

/// A plan, and what the program did with and without it.
struct Evaluation {
  Plan plan;
  Comparison comparison;
  PoolSummary pool;
  /// Whether there was anything to compare but the exit status.
  bool has_output = false;
  /// What limits the real peaks, in sentences.
  std::vector<std::string> profile_notes;

  /// Whether the plan is right only for runs that behave as the traced ones did.
  bool trusts_trace() const;
  /// A plan that trusts the trace needs an output that was checked and is the same. Any other only
  /// must not have changed the output.
  bool is_plan_safe() const;
};

struct OptimizeResult {
  TracedRun first_run;
  /// Empty if the first run failed, or made no call that was intercepted.
  std::optional<Evaluation> evaluation;
};

/// Traces, plans, and compares runs with and without the pool. `show_output` gets the first run's
/// standard output. Throws Interrupted if the user stops it.
OptimizeResult optimize(const OptimizeSettings& options, const Progress& progress,
                        const Progress::Listener& show_output);

}  // namespace tactus::workflows
