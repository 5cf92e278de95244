#include "rtexec/choice/chooser.hpp"

#include <algorithm>
#include <cmath>

namespace tactus::choice {
namespace {

// The first launch after a change of way moves data and may compile, so it does not count.
constexpr std::size_t trial_launches = 4;
constexpr std::size_t kept_samples = 5;
// Trials of ways that look worse take about one part in this many of the time.
constexpr double patience = 100;
// A way that has been better than the best may only have had a slow spell. Its first trial comes
// this soon, and each wait is twice the last.
constexpr double patience_after_slowing = 3;
// Another device needs a context and a build, which less work than this cannot repay.
constexpr double set_up_seconds = 0.02;
constexpr double clear_gain = 0.95;
// Waiting for a launch costs some tens of microseconds.
constexpr double seconds_between_timings = 0.03;

}  // namespace

double price(const Outcome& outcome, Policy policy, const DeviceStates& states) {
  double joules = 0;
  double longest_then = 0;
  double longest_now = 0;
  for (std::size_t device = 0; device < most_devices; ++device) {
    const DeviceState& state = states.at(device);
    const double busy = outcome.busy_seconds.at(device);
    joules += state.idle_watts * outcome.seconds + (state.busy_watts - state.idle_watts) * busy;
    if (busy > 0) {
      // A device shares its time evenly with a program that would take all of it.
      const double now = busy * (1 + state.load) / (1 + outcome.load.at(device));
      longest_then = std::max(longest_then, busy);
      longest_now = std::max(longest_now, now + state.backlog_seconds);
    }
  }
  switch (policy) {
    case Policy::load:
      return outcome.seconds + longest_now - longest_then;
    case Policy::energy:
      return joules;
    case Policy::edp:
      return joules * outcome.seconds;
    default:
      return outcome.seconds;
  }
}

Outcome Chooser::Sample::scaled_to(double other_operations) const {
  Outcome scaled = outcome;
  scaled.seconds *= other_operations / operations;
  for (double& busy : scaled.busy_seconds) {
    busy *= other_operations / operations;
  }
  return scaled;
}

Chooser::Sample Chooser::Way::median() const {
  std::vector<Sample> sorted = samples;
  const auto middle = sorted.begin() + static_cast<std::ptrdiff_t>((sorted.size() - 1) / 2);
  std::ranges::nth_element(sorted, middle, {}, &Sample::pace);
  return *middle;
}

std::optional<Outcome> Chooser::measured(std::size_t way, double operations) const {
  if (ways_[way].samples.empty()) {
    return std::nullopt;
  }
  return ways_[way].median().scaled_to(operations);
}

bool Chooser::deserves_trial(std::size_t way, const Question& question, double best_price) const {
  const auto known = measured(way, question.operations);
  const Outcome& outcome = known ? *known : *question.predicted[way];
  const auto is_better = [&](const Outcome& other) {
    return price(other, question.policy, question.states) < clear_gain * best_price;
  };
  if (!known && is_better(outcome)) {
    return way == 0 || spent_seconds_ + question.predicted[0]->seconds >= set_up_seconds;
  }
  const double trial_seconds = trial_launches * outcome.seconds + (known ? 0 : set_up_seconds);
  const Way& past = ways_[way];
  const bool was_better = past.fastest && is_better(past.fastest->scaled_to(question.operations));
  const double wait =
      was_better ? std::min(std::ldexp(patience_after_slowing, past.trials), patience) : patience;
  return spent_seconds_ - past.last_run >= wait * trial_seconds;
}

std::size_t Chooser::start(std::size_t way) {
  if (way != current_) {
    current_ = way;
    streak_ = 0;
    settled_pace_.reset();
  }
  return way;
}

std::size_t Chooser::choose(const Question& question) {
  ++launches_;
  const bool can_stay = question.predicted[current_].has_value();
  if (can_stay && launches_ > 1 && streak_ < trial_launches) {
    return current_;
  }
  // Not as soon as a sample is recorded, because the time to fetch its results is charged later.
  if (Way& way = ways_[current_]; !way.samples.empty()) {
    const Sample median = way.median();
    way.fastest = std::ranges::min(way.fastest.value_or(median), median, {}, &Sample::pace);
  }
  const auto price_of = [&](std::size_t way) {
    const Outcome outcome = measured(way, question.operations).value_or(*question.predicted[way]);
    return price(outcome, question.policy, question.states);
  };
  std::size_t best = can_stay ? current_ : 0;
  for (std::size_t way = 0; way < ways_.size(); ++way) {
    constexpr double worth_a_change = 0.98;
    if (question.predicted[way] && !ways_[way].samples.empty() &&
        price_of(way) < worth_a_change * price_of(best)) {
      best = way;
    }
  }
  std::optional<std::size_t> trial;
  for (std::size_t way = 0; way < ways_.size(); ++way) {
    if (way != best && question.predicted[way] && deserves_trial(way, question, price_of(best)) &&
        (!trial || price_of(way) < price_of(*trial))) {
      trial = way;
    }
  }
  if (trial) {
    ways_[*trial].samples.clear();
    ++ways_[*trial].trials;
  }
  return start(trial.value_or(best));
}

bool Chooser::wants_time() const {
  return streak_ < trial_launches ||
         spent_seconds_ + last_seconds_ - last_timed_ >= seconds_between_timings;
}

std::size_t Chooser::launches_until_decision() const {
  const double seconds_left = last_timed_ + seconds_between_timings - spent_seconds_;
  return keeps_last_way() ? static_cast<std::size_t>(seconds_left / last_seconds_) : 0;
}

double Chooser::pass(std::size_t launches) {
  const double seconds = last_seconds_ * static_cast<double>(launches);
  spent_seconds_ += seconds;
  ways_[current_].last_run = spent_seconds_;
  return seconds;
}

void Chooser::record(std::size_t way, double operations, Outcome outcome) {
  start(way);
  if (streak_++ == 0) {
    return;
  }
  std::vector<Sample>& samples = ways_[way].samples;
  if (samples.size() == kept_samples) {
    samples.erase(samples.begin());
  }
  samples.push_back({operations, outcome});
  if (streak_ > trial_launches) {
    ways_[way].trials = 0;
  }
  last_seconds_ = std::max(measured(way, operations)->seconds, 1e-6);
  pass();
  last_timed_ = spent_seconds_;
  if (streak_ < trial_launches) {
    return;
  }
  // When the work or the devices have changed, what is known of the other ways is out of date.
  constexpr double change = 1.5;
  const double pace = last_seconds_ / operations;
  if (settled_pace_ && (pace > *settled_pace_ * change || pace * change < *settled_pace_)) {
    for (std::size_t other = 0; other < ways_.size(); ++other) {
      if (other != way) {
        ways_[other] = {.last_run = spent_seconds_};
      }
    }
    settled_pace_.reset();
  }
  settled_pace_ = settled_pace_.value_or(pace);
}

void Chooser::charge(double seconds) {
  if (current_ != 0 && streak_ > 1 && !ways_[current_].samples.empty()) {
    ways_[current_].samples.back().outcome.seconds += seconds;
  }
}

}  // namespace tactus::choice
