#include <fmt/format.h>

#include <algorithm>

#include "apps/cli/loop/commands.hpp"
#include "apps/cli/loop/loop_output.hpp"
#include "apps/cli/loop/modes.hpp"
#include "apps/cli/loop/schedule_output.hpp"
#include "apps/workflows/enum_names.hpp"
#include "apps/workflows/loops/loop_options.hpp"
#include "apps/workflows/loops/sample_writer.hpp"
#include "apps/workflows/process/stop_signal.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "rtexec/graphs/schedulers/scheduler.hpp"
#include "rtexec/loop/engine.hpp"
#include "rtexec/loop/techniques.hpp"

namespace tactus::cli {
namespace {

void apply_options(const LoopOptions& options, rtexec::LoopSpec& spec) {
  if (options.force || !options.slice.empty()) {
    fail("--force and --slice are for a set of tasks, and {} is a single loop", options.spec);
  }
  LoopDescription& loop = spec.loop;
  if (!options.devices.empty()) {
    // What the spec says of a split does not carry over to another number of devices.
    if (options.devices.size() != loop.devices.size()) {
      loop.shares.clear();
      loop.technique = loop.technique == Technique::split ? Technique::automatic : loop.technique;
    }
    loop.devices = options.devices;
  }
  if (!options.algorithm.empty()) {
    loop.schedule = {value_named<Algorithm>(schedule::algorithm_names, options.algorithm), "",
                     loop.schedule.pairs};
  }
  loop.schedule.file = options.schedule.empty() ? loop.schedule.file : options.schedule;
  loop.schedule.pairs = loop.schedule.pairs && !options.no_pairs;
  if (!options.algorithm.empty() || !options.schedule.empty()) {
    loop.technique = Technique::scheduled;
  }
  if (!options.technique.empty()) {
    loop.technique = value_named<Technique>(rtexec::technique_names, options.technique);
  }
  if (!options.html.empty() && (loop.technique != Technique::scheduled || options.compare)) {
    fail("--html draws a schedule, so it needs --technique scheduled");
  }
  if (!options.on_miss.empty()) {
    loop.on_miss = value_named<MissPolicy>(rtexec::policy_names, options.on_miss);
  }
  if (!options.period.empty()) {
    loop.period = parse_duration(options.period);
  }
  if (!options.deadline.empty()) {
    loop.deadline = parse_duration(options.deadline);
  }
  spec.steps = options.steps.value_or(spec.steps);
  spec.allowed_misses = options.allowed_misses.value_or(spec.allowed_misses);
  apply_real_time(options, loop.real_time);
  if (!options.duration.empty() && !options.compare) {
    if (loop.period.count() == 0 || options.steps) {
      fail("--duration stands in for --steps, and needs a period");
    }
    spec.steps = std::max<std::int64_t>(parse_duration(options.duration) / loop.period, 1);
  }
  if (!options.samples.empty() && loop.sample_capacity == 0) {
    loop.sample_capacity = SampleWriter::capacity_for(spec.steps);
  }
}

/// Gives the last step's result.
StepResult run(const rtexec::LoopSpec& spec, PreparedLoop& prepared, RunningLoop& running,
               rtexec::LinearPlant* plant) {
  std::span<float> measurement;
  std::span<const float> outputs;
  if (spec.plant) {
    measurement = prepared.input<float>(spec.plant->measurement);
    outputs = prepared.output<float>(spec.plant->control);
  }
  StepResult result;
  for (std::uint64_t step = 0; step < spec.steps && result.ok() && stop_signal() == 0; ++step) {
    if (plant != nullptr) {
      running.await_release();
      plant->measure(measurement);
    }
    result = running.step();
    if (plant != nullptr) {
      plant->apply(outputs, result.outputs);
    }
  }
  return result;
}

ExitStatus run_loop(const LoopOptions& options, const rtexec::LoopSpec& spec,
                    const Output& output) {
  const auto engine = naming_spec(options, [&] { return rtexec::make_engine(spec.loop); });
  PreparedLoop prepared(engine);
  const auto plant = spec.plant ? std::make_unique<rtexec::LinearPlant>(*spec.plant) : nullptr;
  std::optional<SampleWriter> samples;
  if (!options.samples.empty()) {
    samples.emplace(options.samples, prepared, spec.loop);
  }
  catch_stop_signals();
  LoopOutcome outcome{.spec = spec,
                      .prepared = prepared,
                      .plant = plant.get(),
                      .schedule = engine->choice().schedule.get()};
  StepResult last;
  {
    RunningLoop running = naming_spec(options, [&] { return prepared.start(); });
    outcome.refusals = running.refusals();
    tell_refusals(outcome.refusals);
    last = run(spec, prepared, running, plant.get());
  }
  outcome.statistics = prepared.statistics();
  output.print(outcome.text());
  output.save(outcome.json());
  if (!options.html.empty()) {
    write_file(options.html, schedule_page(*outcome.schedule, outcome.statistics));
  }
  if (samples) {
    samples->finish();
  }
  if (stop_signal() != 0) {
    return {.signal = stop_signal()};
  }
  const bool has_stopped = was_stopped(last);
  const bool is_too_late =
      has_too_many_misses(outcome.statistics.deadline_misses, spec.allowed_misses);
  const bool is_wrong = outcome.matches_reference() == false;
  if (is_wrong) {
    tell("the device's control output differs from the host's reference");
  }
  const std::optional<std::uint64_t> lost_after = plant ? plant->lost_after() : std::nullopt;
  if (lost_after) {
    tell(fmt::format("the plant's state is NaN or infinite after {}",
                     format_count(*lost_after, "step")));
  }
  return has_stopped || is_too_late || is_wrong || lost_after ? check_failed : ExitStatus{};
}

}  // namespace

void apply_real_time(const LoopOptions& options, RealTime& settings) {
  settings.core = options.core ? options.core : settings.core;
  settings.lock_memory = settings.lock_memory || options.lock_memory;
  settings.priority = options.priority.value_or(settings.priority);
  if (!options.scheduling.empty()) {
    settings.scheduling = value_named<Scheduling>(rtexec::scheduling_names, options.scheduling);
  }
}

void tell_refusals(const std::vector<std::string>& refusals) {
  for (const std::string& refusal : refusals) {
    tell("warning: " + refusal);
  }
}

bool has_too_many_misses(std::uint64_t misses, std::uint64_t allowed) {
  if (misses > allowed) {
    tell(fmt::format("{} missed the deadline, and {} may", format_count(misses, "step"), allowed));
  }
  return misses > allowed;
}

bool was_stopped(const StepResult& last) {
  if (last.ok()) {
    return false;
  }
  if (std::string_view(last.failed_call) != rtexec::stopped_by_policy) {
    fail("{} failed: {}", last.failed_call, last.reason);
  }
  tell(last.reason);
  return true;
}

ExitStatus loop_command(const LoopOptions& options, const Output& output) {
  check_output("--samples", options.samples, {options.spec, output.json});
  check_output("--html", options.html,
               {options.spec, options.schedule, options.samples, output.json});
  const JsonField root = rtexec::open_spec(options.spec);
  if (rtexec::has_tasks(root)) {
    if (!(options.algorithm + options.schedule + options.html).empty()) {
      fail("--algorithm, --schedule and --html are for a single loop, and {} is a set of tasks",
           options.spec);
    }
    return tasks_command(options, rtexec::read_tasks_spec(root, options.spec), output);
  }
  rtexec::LoopSpec spec = rtexec::read_loop_spec(root, options.spec);
  apply_options(options, spec);
  return options.compare ? compare_command(options, spec, output) : run_loop(options, spec, output);
}

}  // namespace tactus::cli
