#pragma once

// The two families of extreme-value theory, fitted by maximum likelihood. Pure.

#include <functional>
#include <span>
#include <vector>

namespace tactus::wcet {

/// Standard deviations of a normal distribution, for limits at those confidences.
constexpr double two_sided_95 = 1.959964;
constexpr double one_sided_90 = 1.281552;
constexpr double one_sided_99 = 2.326348;

enum class Family {
  /// Generalised Pareto, for the samples above a threshold. At shape 0 it is the exponential.
  peaks,
  /// Generalised extreme value, for the maxima of blocks. At shape 0 it is Gumbel's.
  maxima,
};

struct Parameters {
  double location = 0;
  double scale = 1;
  double shape = 0;

  /// The value at a reduced variate: the place that it would have at location 0, scale 1, shape 0.
  double value_at(double variate) const;
  /// The reverse. Infinite beyond the ends of the distribution.
  double variate_of(double value) const;
};

/// The probability of a value above a reduced variate, and the reverse.
double survival_at(Family family, double variate);
double variate_for(Family family, double survival);

struct Interval {
  double lower = 0;
  double upper = 0;
};

class TailModel {
 public:
  enum class Shape : bool { zero, free };

  /// `values` are sorted, and not all equal. For peaks they lie above `threshold`, which is then
  /// the location.
  TailModel(Family family, std::span<const double> values, Shape shape, double threshold = 0);

  const Parameters& best() const {
    return best_;
  }

  /// Up to a constant that depends on the values alone.
  double log_likelihood() const {
    return log_likelihood_;
  }

  /// The profile-likelihood interval of any function of the parameters that rises or falls with
  /// each. Each end is `deviations` standard deviations out.
  Interval interval(const std::function<double(const Parameters&)>& quantity,
                    double deviations) const;

 private:
  class Section;

  double bend_at(double position) const;

  Family family_;
  Shape shape_;
  double origin_;
  double spread_;
  /// Less the origin, over the spread.
  std::vector<double> values_;
  double best_position_ = 0;
  Parameters best_;
  double log_likelihood_ = 0;
};

}  // namespace tactus::wcet
