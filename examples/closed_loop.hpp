#pragma once

// What the three controller examples share. Each closes its loop on a simulated plant, first with a
// plain CPU controller and then with the device by every technique, and compares controls and
// times.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <tactus/loop.hpp>

namespace example {

struct Outcome {
  /// Those of every step, one after another.
  std::vector<float> controls;
  std::vector<double> microseconds;
  double final_error = 0;
};

template <typename Plant>
Outcome close_loop(std::size_t steps, std::span<float> measured, std::span<const float> control,
                   auto step) {
  using Clock = std::chrono::steady_clock;
  Plant plant;
  Outcome outcome{std::vector<float>(steps * control.size()), std::vector<double>(steps)};
  for (std::size_t index = 0; index < steps; ++index) {
    plant.measure(measured);
    const Clock::time_point start = Clock::now();
    step();
    outcome.microseconds[index] =
        std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    std::ranges::copy(control, &outcome.controls[index * control.size()]);
    plant.apply(control);
  }
  outcome.final_error = plant.error();
  return outcome;
}

/// The largest difference between two runs' controls, as a share of the largest control.
inline double deviation(const Outcome& outcome, const Outcome& reference) {
  double difference = 0;
  double largest = 0;
  for (std::size_t index = 0; index < reference.controls.size(); ++index) {
    const double gap = std::abs(outcome.controls[index] - reference.controls[index]);
    difference = std::isnan(gap) ? INFINITY : std::max(difference, gap);
    largest = std::max<double>(largest, std::abs(reference.controls[index]));
  }
  return difference / largest;
}

inline void print_row(std::string_view label, Outcome outcome, double off) {
  std::vector<double>& times = outcome.microseconds;
  std::ranges::sort(times);
  const std::size_t count = times.size();
  std::printf("%-10s %9.2f %9.2f %9.2f %9.1f %10.1e %10.4f\n", std::string(label).c_str(),
              times[count / 2], times[count * 99 / 100], times[count * 999 / 1000], times.back(),
              off, outcome.final_error);
}

inline tactus::BufferDescription& buffer(tactus::LoopDescription& loop, std::string_view name) {
  const auto found = std::ranges::find(loop.buffers, name, &tactus::BufferDescription::name);
  if (found == loop.buffers.end()) {
    throw tactus::Error("this is not the example's spec: it has no buffer " + std::string(name));
  }
  return *found;
}

template <typename Plant>
Outcome run_on_device(tactus::PreparedLoop& loop, std::size_t steps) {
  tactus::RunningLoop running = loop.start();
  return close_loop<Plant>(steps, loop.input<float>("measured"), loop.output<float>("control"),
                           [&] {
                             if (const tactus::StepResult result = running.step(); !result.ok()) {
                               throw tactus::Error(result.reason);
                             }
                           });
}

/// `Controller` is the CPU's version, and also fills in the description's constants.
template <typename Plant, typename Controller>
int run(std::span<char*> arguments, std::size_t steps, double tolerance) try {
  using tactus::Technique;
  if (arguments.size() < 2) {
    throw tactus::Error("give its loop.json, and then a device and a number of steps if you like");
  }
  tactus::LoopDescription description = tactus::load_loop(arguments[1]);
  description.devices = {arguments.size() > 2 ? arguments[2] : "cl:0"};
  steps = arguments.size() > 3 ? std::clamp(std::stol(arguments[3]), 1L, 1'000'000L) : steps;
  // Simulated time waits for the controller, so that every run gives the same controls.
  description.period = description.deadline = {};
  description.on_miss = tactus::MissPolicy::wait;
  Controller controller(description);

  std::vector<float> measured(Plant::measurements);
  std::vector<float> control(Plant::controls);
  const Outcome reference =
      close_loop<Plant>(steps, measured, control, [&] { controller.step(measured, control); });
  std::printf("%-10s %9s %9s %9s %9s %10s %10s\n", "us", "p50", "p99", "p99.9", "max", "deviation",
              "error");
  print_row("plain CPU", reference, 0);
  if (buffer(description, "measured").count != measured.size() ||
      buffer(description, "control").count != control.size()) {
    throw tactus::Error("this is not the example's spec: its sizes differ");
  }
  bool agrees = true;
  for (const Technique technique : {Technique::copy, Technique::pinned, Technique::zero_copy,
                                    Technique::graph, Technique::resident}) {
    description.technique = technique;
    std::optional<tactus::PreparedLoop> loop;
    try {
      loop = tactus::prepare(description);
    } catch (const tactus::Error& error) {
      if (technique == Technique::copy) {
        throw;
      }
      std::printf("%s\n", error.what());
      continue;
    }
    const Outcome outcome = run_on_device<Plant>(*loop, steps);
    print_row(name_of(technique), outcome, deviation(outcome, reference));
    agrees = agrees && deviation(outcome, reference) <= tolerance;
  }
  std::printf("The device %s the CPU, to a tolerance of %g\n", agrees ? "matches" : "DIFFERS FROM",
              tolerance);
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

}  // namespace example
