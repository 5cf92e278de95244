#include <nlohmann/json.hpp>

#include "apps/cli/commands.hpp"
#include "apps/cli/loop_output.hpp"
#include "apps/cli/stop_signal.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"

namespace tactus::cli {
namespace {

rtexec::LoopSpec load_with_options(const LoopOptions& options) {
  rtexec::LoopSpec spec = rtexec::load_loop_spec(options.spec);
  LoopDescription& loop = spec.loop;
  if (!options.devices.empty()) {
    // What the spec says of a split does not carry over to another number of devices.
    if (options.devices.size() != loop.devices.size()) {
      loop.shares.clear();
      loop.technique = loop.technique == Technique::split ? Technique::automatic : loop.technique;
    }
    loop.devices = options.devices;
  }
  for (const Technique technique : {Technique::automatic, Technique::copy, Technique::zero_copy,
                                    Technique::resident, Technique::split}) {
    if (options.technique == name_of(technique)) {
      loop.technique = technique;
    }
  }
  if (!options.period.empty()) {
    loop.period = parse_duration(options.period);
  }
  if (!options.deadline.empty()) {
    loop.deadline = parse_duration(options.deadline);
  }
  spec.steps = options.steps.value_or(spec.steps);
  spec.allowed_misses = options.allowed_misses.value_or(spec.allowed_misses);
  return spec;
}

PreparedLoop prepare_spec(const LoopDescription& loop, const std::string& path) {
  try {
    return prepare(loop);
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

LoopStatistics run(const rtexec::LoopSpec& spec, PreparedLoop& prepared,
                   rtexec::LinearPlant* plant) {
  std::span<float> measurement;
  std::span<const float> control;
  if (spec.plant) {
    measurement = prepared.input<float>(spec.plant->measurement);
    control = prepared.output<float>(spec.plant->control);
  }
  catch_stop_signals();
  RunningLoop running = prepared.start();
  for (std::uint64_t step = 0; step < spec.steps && stop_signal() == 0; ++step) {
    running.await_release();
    if (plant != nullptr) {
      plant->measure(measurement);
    }
    const StepResult result = running.step();
    if (!result.ok()) {
      fail("step {}: {} failed: {}", step + 1, result.failed_call, result.reason);
    }
    if (plant != nullptr) {
      plant->apply(control);
    }
  }
  return running.statistics();
}

}  // namespace

ExitStatus loop_command(const LoopOptions& options, const Output& output) {
  const rtexec::LoopSpec spec = load_with_options(options);
  PreparedLoop prepared = prepare_spec(spec.loop, options.spec);
  const auto plant = spec.plant ? std::make_unique<rtexec::LinearPlant>(*spec.plant) : nullptr;
  const LoopOutcome outcome{spec, prepared, run(spec, prepared, plant.get()), plant.get()};
  output.print(outcome.text());
  output.save(outcome.json());

  if (stop_signal() != 0) {
    return {.signal = stop_signal()};
  }
  const bool too_late = outcome.statistics.deadline_misses > spec.allowed_misses;
  const bool wrong = outcome.matches_reference() == false;
  if (too_late) {
    tell(fmt::format("{} missed the deadline, and {} may",
                     format_count(outcome.statistics.deadline_misses, "step"),
                     spec.allowed_misses));
  }
  if (wrong) {
    tell("the device's control output differs from the host's reference");
  }
  return too_late || wrong ? check_failed : ExitStatus{};
}

}  // namespace tactus::cli
