#include "rtexec/choice/history.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <sstream>

namespace tactus::choice {
namespace {

constexpr std::string_view mark = "tactus-history 1";
constexpr double nanosecond = 1e-9;

}  // namespace

double Nameplate::operations_per_second() const {
  // What a compute unit gets through in a cycle on ordinary code, and not at its peak.
  constexpr double by_core = 4;
  constexpr double by_gpu_unit = 64;
  return (is_gpu ? by_gpu_unit : by_core) * compute_units * std::max(megahertz, 500U) * 1e6;
}

double Nameplate::kernel_seconds(double operations) const {
  constexpr double launch_seconds = 10e-6;
  return launch_seconds + operations / operations_per_second();
}

double Nameplate::transfer_seconds(double bytes) const {
  constexpr double start_seconds = 15e-6;
  return start_seconds + bytes / (is_gpu ? 10e9 : 15e9);
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

void History::add(double size, double seconds) {
  constexpr std::size_t kept = 5;
  constexpr double size_classes_in_a_doubling = 4;
  if (size < 1 || seconds <= 0) {
    return;
  }
  std::vector<Point>& size_class =
      size_classes_[std::lround(std::log2(size) * size_classes_in_a_doubling)];
  if (size_class.size() == kept) {
    size_class.erase(size_class.begin());
  }
  size_class.push_back({size, seconds});
}

std::optional<double> History::predict(double size) const {
  if (size_classes_.empty()) {
    return std::nullopt;
  }
  // Sums for least squares, with sizes as multiples of the wanted one.
  double weights = 0;
  double sum_x = 0;
  double sum_y = 0;
  double sum_xx = 0;
  double sum_xy = 0;
  for (const auto& [number, size_class] : size_classes_) {
    const double x = size_class.back().size / size;
    std::vector<double> times;
    times.reserve(size_class.size());
    for (const Point& point : size_class) {
      times.push_back(point.seconds * size_class.back().size / point.size);
    }
    const double y = median(times);
    // Errors count relative to the time. Caches bend the line, so far sizes count little.
    const double weight = 1 / (y * y * std::pow(0.05 + std::abs(std::log(x)), 3));
    weights += weight;
    sum_x += weight * x;
    sum_y += weight * y;
    sum_xx += weight * x * x;
    sum_xy += weight * x * y;
  }
  const double through_zero = sum_xy / sum_xx;
  const double spread = weights * sum_xx - sum_x * sum_x;
  if (size_classes_.size() == 1 || spread <= 0) {
    return through_zero;
  }
  const double slope = std::max((weights * sum_xy - sum_x * sum_y) / spread, 0.0);
  const double line = (sum_y - slope * sum_x) / weights + slope;
  // A line that is steeper than proportion falls to nothing below its points.
  return std::max(line, std::min(through_zero, sum_y / weights) / 2);
}

std::string History::to_text() const {
  std::string text(mark);
  for (const auto& [number, size_class] : size_classes_) {
    for (const Point& point : size_class) {
      text += '\n' + std::to_string(std::llround(point.size)) + ' ' +
              std::to_string(std::llround(point.seconds / nanosecond));
    }
  }
  return text + '\n';
}

History History::from_text(const std::string& text) {
  History history;
  std::istringstream lines(text);
  std::string first;
  if (!std::getline(lines, first) || first != mark) {
    return history;
  }
  std::int64_t size = 0;
  std::int64_t nanoseconds = 0;
  while (lines >> size >> nanoseconds) {
    history.add(static_cast<double>(size), static_cast<double>(nanoseconds) * nanosecond);
  }
  return history;
}

}  // namespace tactus::choice
