#include "rtexec/loop/plant/linear_plant.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace tactus::rtexec {
namespace {

double dot(const std::vector<double>& row, const std::vector<double>& column) noexcept {
  return std::inner_product(row.begin(), row.end(), column.begin(), 0.0);
}

}  // namespace

LinearPlant::LinearPlant(const PlantDescription& description)
    : description_(description),
      state_(description.initial_state),
      control_(description.b.front().size()),
      reference_state_(state_),
      reference_control_(control_),
      next_state_(state_) {}

void LinearPlant::measure(std::span<float> state) const noexcept {
  std::ranges::transform(state_, state.begin(),
                         [](double value) { return static_cast<float>(value); });
}

void LinearPlant::apply(std::span<const float> control, Outputs outputs) noexcept {
  if (outputs != Outputs::none) {
    std::ranges::copy(control, control_.begin());
  }
  const bool is_result = outputs == Outputs::fresh || outputs == Outputs::late;
  for (std::size_t row = 0; row < description_.reference_gain.size(); ++row) {
    reference_control_[row] =
        is_result ? -dot(description_.reference_gain[row], reference_state_) : control_[row];
    const double difference = std::abs(control_[row] - reference_control_[row]);
    // std::max would pass over a NaN.
    largest_difference_ = std::isnan(difference) ? std::numeric_limits<double>::infinity()
                                                 : std::max(largest_difference_, difference);
    largest_control_ = std::max(largest_control_, std::abs(reference_control_[row]));
  }
  advance(state_, control_);
  advance(reference_state_, reference_control_);
  ++steps_;
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!lost_after_ && !std::ranges::all_of(state_, is_finite)) {
    lost_after_ = steps_;
  }
}

void LinearPlant::advance(std::vector<double>& state, const std::vector<double>& control) noexcept {
  for (std::size_t row = 0; row < state.size(); ++row) {
    next_state_[row] = dot(description_.a[row], state) + dot(description_.b[row], control);
  }
  state.swap(next_state_);
}

double LinearPlant::deviation() const noexcept {
  return largest_difference_ == 0 ? 0 : largest_difference_ / largest_control_;
}

}  // namespace tactus::rtexec
