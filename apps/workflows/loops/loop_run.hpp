#pragma once

#include <memory>

#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/loops/sample_writer.hpp"
#include "apps/workflows/progress.hpp"
#include "rtexec/techniques/scheduled/scheduled.hpp"
#include "tactus/loop.hpp"

namespace tactus::workflows {

struct LoopOutcome {
  const rtexec::LoopSpec& spec;
  PreparedLoop prepared;
  /// Null unless the technique is `scheduled`. `prepared` owns it.
  const rtexec::ScheduleReport* schedule = nullptr;
  /// Null if the spec has no plant.
  std::unique_ptr<rtexec::LinearPlant> plant;
  /// Null without --samples. Finishing it takes seconds, so that is left until the results are out.
  std::unique_ptr<SampleWriter> samples;
  /// The real-time settings that the system refused.
  std::vector<std::string> refusals;
  StepResult last_step;
  LoopStatistics statistics;

  /// Empty if there is no reference.
  std::optional<bool> matches_reference() const;
  /// A sentence for each check that fails. Throws if the device has ended the run.
  std::vector<std::string> failures() const;
};

/// Runs the spec's steps, or until a stop signal comes. `spec` must outlive the outcome.
LoopOutcome run_loop(const LoopOptions& options, const rtexec::LoopSpec& spec,
                     const Progress& progress);

void warn_of_refusals(const std::vector<std::string>& refusals, const Progress& progress);

}  // namespace tactus::workflows
