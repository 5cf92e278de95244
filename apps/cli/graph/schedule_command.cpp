#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "apps/cli/graph/commands.hpp"
#include "apps/workflows/enum_names.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "core/base/words.hpp"
#include "core/formats/json_optional.hpp"
#include "rtexec/graphs/schedulers/gantt.hpp"
#include "rtexec/graphs/schedulers/scheduler.hpp"
#include "rtexec/graphs/schedulers/validator.hpp"

namespace tactus::cli {
namespace {

using schedule::format_cost;

/// In the graph's unit.
double read_deadline(const std::string& text, const TaskGraph& graph) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size() && number >= 0 &&
      std::isfinite(number)) {
    return number;
  }
  const Nanoseconds deadline = parse_duration(text);
  if (nanoseconds_in(graph.unit) == 0) {
    fail("the graph's 'unit' is {:?}, not ns, us, ms or s, so give --deadline as a plain number",
         excerpt(graph.unit));
  }
  return static_cast<double>(deadline.count()) / nanoseconds_in(graph.unit);
}

/// By more than rounding.
bool is_after(double time, double deadline) {
  return time > deadline * (1 + 1e-9);
}

std::vector<std::string> late_tasks(const TaskGraph& graph, const Schedule& schedule) {
  std::vector<double> ends(graph.tasks.size());
  for (const Placement& part : schedule) {
    ends[part.task] = std::max(ends[part.task], part.end);
  }
  std::vector<std::string> late;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    const TaskGraph::Task& task = graph.tasks[index];
    if (task.deadline && is_after(ends[index], *task.deadline)) {
      late.push_back(task.id);
      tell(fmt::format("task '{}' ends at {}, after its deadline of {}", task.id,
                       format_cost(graph, ends[index]), format_cost(graph, *task.deadline)));
    }
  }
  return late;
}

ExitStatus report(const ScheduleOptions& options, const TaskGraph& graph, const Schedule& schedule,
                  double bound, const Output& output) {
  const double makespan = makespan_of(schedule);
  const double deadline = graph.deadline.value_or(makespan);
  const double slack =
      is_after(makespan, deadline) ? deadline - makespan : std::max(deadline - makespan, 0.0);
  std::vector<std::vector<std::string>> facts{
      {"makespan", format_cost(graph, makespan) +
                       (options.checked.empty() ? " by " + options.algorithm : ", valid")},
      {"lower bound", format_cost(graph, bound)}};
  if (graph.deadline) {
    facts.push_back({"slack", format_cost(graph, slack) + " to the deadline of " +
                                  format_cost(graph, *graph.deadline)});
  }
  TextTable table;
  for (const std::vector<std::string>& fact : facts) {
    table.add(fact);
  }
  output.print(schedule::gantt_text(graph, schedule) + "\n" + table.render());
  const std::vector<std::string> late = late_tasks(graph, schedule);
  Json document = to_json(graph, schedule);
  document["algorithm"] = options.checked.empty() ? Json(options.algorithm) : Json();
  document["lower_bound"] = bound;
  document["deadline"] = or_null(graph.deadline);
  document["slack"] = graph.deadline ? Json(slack) : Json();
  document["late_tasks"] = late;
  output.save(document);
  if (!options.schedule.empty()) {
    write_json(options.schedule, document);
  }
  if (!options.html.empty()) {
    write_file(options.html, schedule::gantt_page(graph, schedule, {}, facts));
  }
  const bool is_late = slack < 0;
  if (is_late) {
    tell(is_after(bound, deadline) ? "no schedule can meet the deadline"
                                   : "this schedule misses the deadline");
  }
  return is_late || !late.empty() ? check_failed : ExitStatus{};
}

}  // namespace

ExitStatus schedule_command(const ScheduleOptions& options, const Output& output) {
  check_apart("--json", output.json, {options.checked});
  check_output("-o", options.schedule, {options.graph, options.checked, output.json});
  check_output("--html", options.html,
               {options.graph, options.checked, options.schedule, output.json});
  const schedule::Search search{options.seed, parse_time_limit(options.time_limit)};
  TaskGraph graph = load_graph(options.graph, options.processors);
  if (!options.deadline.empty()) {
    graph.deadline = read_deadline(options.deadline, graph);
  }
  double bound = 0;
  try {
    bound = schedule::lower_bound(graph);
  } catch (const Error& error) {
    fail("{}: {}", options.graph, error.what());
  }
  if (options.checked.empty()) {
    const auto algorithm = value_named<Algorithm>(schedule::algorithm_names, options.algorithm);
    return report(options, graph, schedule::make_schedule(graph, algorithm, search), bound, output);
  }
  const Schedule given = load_schedule(options.checked, graph);
  if (const std::string fault = schedule::find_fault(graph, given); !fault.empty()) {
    tell(fmt::format("{} is not valid: {}", options.checked, fault));
    return check_failed;
  }
  return report(options, graph, given, bound, output);
}

}  // namespace tactus::cli
