#pragma once

// Predicting times: from a count of operations alone, and from times that were measured. Pure.

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tactus::choice {

/// What a device says of itself.
struct Nameplate {
  bool is_gpu = false;
  unsigned compute_units = 1;
  unsigned megahertz = 1000;

  double operations_per_second() const;
  double kernel_seconds(double operations) const;
  double transfer_seconds(double bytes) const;
};

double median(std::vector<double> values);

/// The times of one thing at several sizes: a kernel by its operations, or a copy by its bytes.
class History {
 public:
  void add(double size, double seconds);
  /// By a straight line, fitted mostly to the nearest sizes. Nothing if it has no time at all.
  std::optional<double> predict(double size) const;

  std::string to_text() const;
  /// Text of any other form gives an empty history.
  static History from_text(const std::string& text);

 private:
  struct Point {
    double size = 0;
    double seconds = 0;
  };

  /// The latest few of each class of sizes, so that the history follows a change.
  std::map<long, std::vector<Point>> size_classes_;
};

}  // namespace tactus::choice
