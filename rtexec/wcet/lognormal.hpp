#pragma once

#include <optional>
#include <span>
#include <vector>

namespace tactus::wcet {

/// A lognormal distribution above some least time. Its tail looks exponential at first and grows
/// heavier beyond the samples, so only the whole distribution can give it away. Pure.
class LognormalFit {
 public:
  /// Empty unless such a distribution fits. `effective` is the number of independent samples.
  static std::optional<LognormalFit> of(std::span<const double> sorted, double effective);

  /// About the 99% upper limit of the time that is exceeded with that probability.
  double upper_limit(double probability) const;

 private:
  struct Candidate {
    double shift = 0;
    /// Of the logarithms of the samples less the shift.
    double mean = 0;
    double deviation = 0;
  };

  std::vector<Candidate> plausible_;
  double effective_ = 0;
};

}  // namespace tactus::wcet
