#pragma once

// From samples to a probabilistic bound, or to the reasons why there is none. Pure.
// docs/wcet.md gives the methods and their reasons.

#include <optional>

#include "rtexec/wcet/checks.hpp"

namespace tactus::wcet {

enum class Method { automatic, pot, cv, gev, gumbel };

/// In the order of Method.
inline const std::vector<std::string> method_names{"auto", "pot", "cv", "gev", "gumbel"};

struct Request {
  Method method = Method::automatic;
  /// If given, the maxima of blocks of this many samples are tested and fitted.
  std::optional<std::size_t> block;
  /// Each of one sample.
  std::vector<double> probabilities{1e-3, 1e-6, 1e-9};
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

struct Problem {
  std::string cause;
  std::string advice;
};

struct Analysis {
  Method method = Method::automatic;
  std::size_t samples = 0;
  std::size_t block = 1;
  double least = 0;
  double median = 0;
  double largest = 0;
  std::vector<Check> checks;
  /// It may be there although it has failed its checks.
  std::optional<Fit> fit;
  /// Empty if there is any problem.
  std::vector<Bound> bounds;
  std::vector<Problem> problems;
  std::vector<std::string> notes;

  bool is_valid() const {
    return problems.empty();
  }
};

/// `samples` are finite and in the order of their measurement, and there is at least one.
Analysis analyse(std::span<const double> samples, const Request& request);

}  // namespace tactus::wcet
