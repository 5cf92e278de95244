#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/loop/commands.hpp"
#include "apps/cli/loop/modes.hpp"
#include "apps/cli/loop/times_output.hpp"
#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/loops/sample_writer.hpp"
#include "apps/workflows/process/stop_signal.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "rtexec/loop/tasks/task_set.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::cli {
namespace {

using namespace std::chrono_literals;

void apply_options(const LoopOptions& options, rtexec::TasksSpec& spec) {
  if (options.compare || options.steps || options.devices.size() > 1 ||
      !(options.technique + options.period + options.deadline + options.on_miss).empty()) {
    fail(
        "{} is a set of tasks, for one device and a --duration; --compare, --steps, --technique, "
        "--period, --deadline and --on-miss are for a single loop",
        options.spec);
  }
  TaskSetDescription& set = spec.set;
  set.device = options.devices.empty() ? set.device : options.devices.front();
  set.force = set.force || options.force;
  if (!options.slice.empty()) {
    set.slice = parse_duration(options.slice);
  }
  if (!options.duration.empty()) {
    spec.duration = parse_duration(options.duration);
  }
  spec.allowed_misses = options.allowed_misses.value_or(spec.allowed_misses);
  apply_real_time(options, set.real_time);
}

std::size_t most_urgent(const TaskSetDescription& set) {
  std::size_t chosen = 0;
  for (std::size_t task = 1; task < set.tasks.size(); ++task) {
    chosen = rtexec::priority_of(set, task) > rtexec::priority_of(set, chosen) ? task : chosen;
  }
  return chosen;
}

std::string admission_table(const TaskSetDescription& set, const PreparedTasks& tasks) {
  TextTable table;
  table.add({"task", "period", "deadline", "technique", "step bound", "slices", "slice bound",
             "response bound", ""});
  for (std::size_t task = 0; task < set.tasks.size(); ++task) {
    const LoopDescription& loop = set.tasks[task].loop;
    const TaskAnalysis& analysis = tasks.analysis()[task];
    const auto time = [](Nanoseconds value) {
      return value.count() > 0 ? format_duration(value) : "none";
    };
    table.add({analysis.name, time(loop.period), time(rtexec::deadline_of(loop)),
               std::string(name_of(analysis.technique)), time(analysis.step_bound),
               std::to_string(analysis.slices), time(analysis.slice_bound),
               time(analysis.response_bound.value_or(0ns)),
               analysis.refusal.empty() ? "admitted" : "REFUSED"});
  }
  return fmt::format("{} on {}, by {}\n\n{}", format_count(set.tasks.size(), "task"), set.device,
                     rtexec::scheduler_names.at(static_cast<std::size_t>(set.scheduler)),
                     table.render());
}

std::string response_table(const PreparedTasks& tasks) {
  TextTable table;
  std::vector<std::string> heading = times_heading("response of");
  heading.insert(heading.end(), {"steps", "misses"});
  table.add(heading);
  for (const TaskAnalysis& task : tasks.analysis()) {
    const LoopStatistics statistics = tasks.ports(task.name).statistics();
    std::vector<std::string> row = row_of(task.name, statistics.response);
    row.insert(row.end(),
               {std::to_string(statistics.steps), std::to_string(statistics.deadline_misses)});
    table.add(row);
  }
  return "\n" + table.render();
}

Json json_of_set(const TaskSetDescription& set, const PreparedTasks& tasks) {
  Json document = new_document("tasks-result", 1);
  document["devices"] = {set.device};
  document["scheduler"] = rtexec::scheduler_names.at(static_cast<std::size_t>(set.scheduler));
  document["admitted"] = tasks.is_admitted();
  Json entries = Json::array();
  std::uint64_t steps = 0;
  std::uint64_t misses = 0;
  for (const TaskAnalysis& task : tasks.analysis()) {
    Json& entry = entries.emplace_back(Json{{"name", task.name},
                                            {"technique", name_of(task.technique)},
                                            {"slices", task.slices},
                                            {"step_bound_us", microseconds(task.step_bound)},
                                            {"slice_bound_us", microseconds(task.slice_bound)}});
    entry["response_bound_us"] =
        task.response_bound ? Json(microseconds(*task.response_bound)) : Json(nullptr);
    entry["refusal"] = task.refusal.empty() ? Json(nullptr) : Json(task.refusal);
    const LoopStatistics statistics = tasks.ports(task.name).statistics();
    add_statistics(entry, statistics);
    steps += statistics.steps;
    misses += statistics.deadline_misses;
  }
  document["steps"] = steps;
  document["deadline_misses"] = misses;
  for (const char* key : {"technique", "latency_us", "response_us"}) {
    document[key] = entries[most_urgent(set)][key];
  }
  document["tasks"] = entries;
  return document;
}

struct TasksRun {
  StepResult end;
  std::vector<std::string> refusals;
};

TasksRun run_tasks(const LoopOptions& options, Nanoseconds duration, PreparedTasks& tasks) {
  catch_stop_signals();
  RunningTasks running = naming_spec(options, [&] { return tasks.start(); });
  TasksRun run{.refusals = running.refusals()};
  tell_refusals(run.refusals);
  const Nanoseconds start = monotonic_now();
  for (Nanoseconds left = duration; left > 0ns && run.end.ok() && stop_signal() == 0;
       left = duration - (monotonic_now() - start)) {
    run.end = running.run_for(std::min<Nanoseconds>(left, 100ms));
  }
  return run;
}

}  // namespace

ExitStatus tasks_command(const LoopOptions& options, rtexec::TasksSpec spec, const Output& output) {
  apply_options(options, spec);
  TaskSetDescription& set = spec.set;
  naming_spec(options, [&] { rtexec::check_task_set(set); });
  TaskDescription& urgent = set.tasks[most_urgent(set)];
  if (!options.samples.empty() && urgent.loop.sample_capacity == 0) {
    urgent.loop.sample_capacity =
        SampleWriter::capacity_for(spec.duration / urgent.loop.period + 1);
  }
  PreparedTasks tasks = naming_spec(options, [&] { return prepare_tasks(set); });
  output.print(admission_table(set, tasks));
  for (const TaskAnalysis& task : tasks.analysis()) {
    if (!task.refusal.empty()) {
      tell(task.refusal);
    }
  }
  if (!tasks.is_admitted() && !set.force) {
    tell("the tasks are not admitted, and were not run; --force runs them all the same");
    output.save(json_of_set(set, tasks));
    return check_failed;
  }
  std::optional<SampleWriter> samples;
  if (!options.samples.empty()) {
    samples.emplace(options.samples, tasks.ports(urgent.name), urgent.loop);
  }
  const TasksRun run = run_tasks(options, spec.duration, tasks);
  Json document = json_of_set(set, tasks);
  document["refusals"] = run.refusals;
  output.print(response_table(tasks));
  output.save(document);
  if (samples) {
    samples->finish();
  }
  if (stop_signal() != 0) {
    return {.signal = stop_signal()};
  }
  const bool has_stopped = was_stopped(run.end);
  return has_too_many_misses(document["deadline_misses"], spec.allowed_misses) || has_stopped
             ? check_failed
             : ExitStatus{};
}

}  // namespace tactus::cli
