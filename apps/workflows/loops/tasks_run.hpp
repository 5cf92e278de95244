#pragma once

#include <memory>

#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/loops/sample_writer.hpp"
#include "apps/workflows/progress.hpp"

namespace tactus::workflows {

/// The place of the task with the highest priority. Samples are taken of that one.
std::size_t most_urgent(const TaskSetDescription& set);

/// Checks the set, makes room in it for samples, and runs the admission test.
PreparedTasks admit_tasks(const LoopOptions& options, rtexec::TasksSpec& spec);

bool may_run(const TaskSetDescription& set, const PreparedTasks& tasks);

struct TasksOutcome {
  /// Null without --samples. Finishing it takes seconds, so that is left until the results are out.
  std::unique_ptr<SampleWriter> samples;
  /// The real-time settings that the system refused.
  std::vector<std::string> refusals;
  StepResult last_step;
};

/// Runs them for the spec's duration, or until a stop signal comes.
TasksOutcome run_tasks(const LoopOptions& options, const rtexec::TasksSpec& spec,
                       PreparedTasks& tasks, const Progress& progress);

}  // namespace tactus::workflows
