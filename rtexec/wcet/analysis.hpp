#pragma once

// From samples to a probabilistic bound, or to the reasons why there is none. Pure.
// docs/wcet.md gives the methods and their reasons.

#include <optional>

#include "rtexec/wcet/checks.hpp"
#include "rtexec/wcet/empirical.hpp"

namespace tactus::wcet {

enum class Method { automatic, pot, cv, gev, gumbel, empirical };

/// In the order of Method.
inline const std::vector<std::string> method_names{"auto", "pot",    "cv",
                                                   "gev",  "gumbel", "empirical"};

struct Request {
  Method method = Method::automatic;
  /// If given, the maxima of blocks of this many samples are tested and fitted.
  std::optional<std::size_t> block;
  /// Each of one sample.
  std::vector<double> probabilities{1e-3, 1e-6, 1e-9};
  /// Unless they are, the empirical method bounds what it can.
  bool are_probabilities_given = false;
  /// It is looked for only by the automatic and the empirical method.
  bool finds_warm_up = true;
  std::optional<double> deadline;
  /// Numbers of steps, in any stretch of which the misses are counted.
  std::vector<std::size_t> windows{10, 100, 1000};
};

struct Fit {
  Family family = Family::peaks;
  TailModel::Shape freedom = TailModel::Shape::free;
  Parameters parameters;
  /// How many values it rests on.
  std::size_t count = 0;
  /// All intervals are at 95%.
  Interval location;
  Interval scale;
  Interval shape;
};

struct Bound {
  double probability = 0;
  /// The automatic method's has its margins. A named method's is the estimate.
  double value = 0;
  double estimate = 0;
  Interval interval;
};

/// How a bound from the first two thirds of the samples did on the last.
struct LaterCheck {
  double probability = 0;
  double bound = 0;
  /// The samples above it that its probability allows, and those that there were.
  double allowed = 0;
  std::size_t found = 0;
};

struct Problem {
  std::string cause;
  /// Options that have been tried on these samples, and work. It may be empty.
  std::string advice;
};

struct Analysis {
  Method method = Method::automatic;
  std::size_t samples = 0;
  /// The first so many count for `samples` and the three times below, but for nothing else.
  std::size_t warm_up = 0;
  std::size_t block = 1;
  /// How many of the highest samples there are for each independent one.
  double cluster_size = 1;
  double least = 0;
  double median = 0;
  double largest = 0;
  std::vector<Check> checks;
  /// It may be there although it has failed its checks.
  std::optional<Fit> fit;
  /// Empty if there is any problem.
  std::vector<Bound> bounds;
  std::vector<LaterCheck> later_checks;
  Empirical empirical;
  /// Whether its lowest probability is one that was asked for, or is rare enough without that.
  bool can_meet_deadline = true;
  std::vector<Problem> problems;
  std::vector<std::string> notes;

  bool is_valid() const {
    return problems.empty();
  }
};

/// `samples` are finite and in the order of their measurement, and there is at least one.
Analysis analyse(std::span<const double> samples, const Request& request);
Analysis analyse(const Samples& samples, const Request& request);

}  // namespace tactus::wcet
