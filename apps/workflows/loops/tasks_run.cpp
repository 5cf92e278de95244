#include "apps/workflows/loops/tasks_run.hpp"

#include <algorithm>

#include "apps/workflows/loops/loop_run.hpp"
#include "apps/workflows/process/stop_signal.hpp"
#include "rtexec/loop/tasks/task_set.hpp"

namespace tactus::workflows {

std::size_t most_urgent(const TaskSetDescription& set) {
  std::size_t chosen = 0;
  for (std::size_t task = 1; task < set.tasks.size(); ++task) {
    chosen = rtexec::priority_of(set, task) > rtexec::priority_of(set, chosen) ? task : chosen;
  }
  return chosen;
}

PreparedTasks admit_tasks(const LoopOptions& options, rtexec::TasksSpec& spec) {
  TaskSetDescription& set = spec.set;
  with_spec_name(options, [&] { rtexec::check_task_set(set); });
  TaskDescription& urgent = set.tasks[most_urgent(set)];
  if (!options.samples.empty() && urgent.loop.sample_capacity == 0) {
    urgent.loop.sample_capacity =
        SampleWriter::capacity_for(spec.duration / urgent.loop.period + 1);
  }
  return with_spec_name(options, [&] { return prepare_tasks(set); });
}

bool may_run(const TaskSetDescription& set, const PreparedTasks& tasks) {
  return tasks.is_admitted() || set.force;
}

TasksOutcome run_tasks(const LoopOptions& options, const rtexec::TasksSpec& spec,
                       PreparedTasks& tasks, const Progress& progress) {
  using namespace std::chrono_literals;
  TasksOutcome outcome;
  if (!options.samples.empty()) {
    const TaskDescription& urgent = spec.set.tasks[most_urgent(spec.set)];
    outcome.samples =
        std::make_unique<SampleWriter>(options.samples, tasks.ports(urgent.name), urgent.loop);
  }
  catch_stop_signals();
  RunningTasks running = with_spec_name(options, [&] { return tasks.start(); });
  outcome.refusals = running.refusals();
  warn_of_refusals(outcome.refusals, progress);
  const Nanoseconds start = monotonic_now();
  for (Nanoseconds left = spec.duration; left > 0ns && outcome.last_step.ok() && stop_signal() == 0;
       left = spec.duration - (monotonic_now() - start)) {
    outcome.last_step = running.run_for(std::min<Nanoseconds>(left, 100ms));
  }
  return outcome;
}

}  // namespace tactus::workflows
