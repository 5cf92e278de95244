#pragma once

// Chooses how to run launches of one kernel and about one size: on each device alone, or split.
// Predictions say what is worth a trial, and measurements decide. Pure.

#include <optional>
#include <span>
#include <vector>

#include "core/formats/multidevice_channel.hpp"

namespace tactus::choice {

struct DeviceState {
  double idle_watts = 0;
  double busy_watts = 0;
  /// The share of the device that other programs take.
  double load = 0;
  /// Of this program's other processes.
  double backlog_seconds = 0;
};

using DeviceStates = std::array<DeviceState, most_devices>;

/// What one way of running a launch takes.
struct Outcome {
  double seconds = 0;
  std::array<double, most_devices> busy_seconds{};
  /// On each device at the time.
  std::array<double, most_devices> load{};
};

/// In the policy's own measure, under the present state of the devices.
double price(const Outcome& outcome, Policy policy, const DeviceStates& states);

class Chooser {
 public:
  explicit Chooser(std::size_t ways) : ways_(ways) {}

  struct Question {
    Policy policy = Policy::time;
    const DeviceStates& states;
    /// The launch's size. Outcomes are scaled by it.
    double operations = 1;
    /// By way: nothing for one that is ruled out. Way 0, the program's own device, never is.
    std::span<const std::optional<Outcome>> predicted;
  };

  std::size_t choose(const Question& question);
  /// Whether the launch just chosen should be waited for and timed, even if it need not be.
  bool wants_time() const;
  /// For launches that were not timed. Gives the seconds that they are taken to last.
  double pass(std::size_t launches = 1);
  /// How many launches can pass before it wants the next time.
  std::size_t launches_until_decision() const;
  void record(std::size_t way, double operations, Outcome outcome);
  /// Adds time that turned up later, in fetching the results of the last launch.
  void charge(double seconds);

  /// Whether the next launch can stay on the program's own device without another look.
  bool keeps_last_way() const {
    return current_ == 0 && !wants_time();
  }

  std::size_t launches() const {
    return launches_;
  }

 private:
  struct Sample {
    double operations = 1;
    Outcome outcome;

    double pace() const {
      return outcome.seconds / operations;
    }

    Outcome scaled_to(double other_operations) const;
  };

  struct Way {
    std::vector<Sample> samples;
    /// The lowest median that its samples have had.
    std::optional<Sample> fastest;
    /// Since it last stayed in use after a trial.
    int trials = 0;
    /// The value of `spent_seconds_` when it last ran.
    double last_run = 0;

    Sample median() const;
  };

  /// The median of its samples, or nothing.
  std::optional<Outcome> measured(std::size_t way, double operations) const;
  bool deserves_trial(std::size_t way, const Question& question, double best_price) const;
  std::size_t start(std::size_t way);

  std::vector<Way> ways_;
  std::size_t current_ = 0;
  /// Timed launches in a row that took the current way.
  std::size_t streak_ = 0;
  std::size_t launches_ = 0;
  double spent_seconds_ = 0;
  double last_timed_ = 0;
  double last_seconds_ = 0;
  /// The current way's time for each operation when the others were last compared with it.
  std::optional<double> settled_pace_;
};

}  // namespace tactus::choice
