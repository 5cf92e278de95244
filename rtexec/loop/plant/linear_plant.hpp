#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

/// A list of rows.
using Matrix = std::vector<std::vector<double>>;

/// The plant x' = A x + B u, which takes one such step for each step of the loop.
struct PlantDescription {
  /// The input buffer that gets x, and the output buffer that gives u.
  std::string measurement;
  std::string control;
  Matrix a;
  Matrix b;
  std::vector<double> initial_state;
  /// K of the host's reference controller u = -K x. Empty if there is none to check against.
  Matrix reference_gain;
  /// How far the device's u may be from the reference's, as a share of the largest u.
  double tolerance = 1e-4;
};

/// Simulates a plant under the device's control, and beside it a second under the reference's.
/// Stepping takes no memory.
class LinearPlant {
 public:
  /// The description must outlive it, and its matrices must fit each other.
  explicit LinearPlant(const PlantDescription& description);

  void measure(std::span<float> state) const noexcept;
  /// Without outputs the last control stays in force. Where they are not this step's result, the
  /// reference is given the same, so that it goes on showing wrong results and not late ones.
  void apply(std::span<const float> control, Outputs outputs) noexcept;

  const std::vector<double>& state() const noexcept {
    return state_;
  }

  /// After how many steps the state first held a NaN or an infinity.
  std::optional<std::uint64_t> lost_after() const noexcept {
    return lost_after_;
  }

  /// The largest difference from the reference so far, in the unit of `tolerance`.
  double deviation() const noexcept;

 private:
  void advance(std::vector<double>& state, const std::vector<double>& control) noexcept;

  const PlantDescription& description_;
  std::vector<double> state_;
  std::vector<double> control_;
  std::vector<double> reference_state_;
  std::vector<double> reference_control_;
  std::vector<double> next_state_;
  std::uint64_t steps_ = 0;
  std::optional<std::uint64_t> lost_after_;
  double largest_difference_ = 0;
  double largest_control_ = 0;
};

}  // namespace tactus::rtexec
