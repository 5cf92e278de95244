#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tactus {

struct Axis {
  std::string title;
  /// The first and last are the axis's ends.
  std::vector<double> ticks;
  std::function<std::string(double)> label;
  bool is_logarithmic = false;
};

struct Series {
  std::string name;
  /// A class in the page's style sheet.
  std::string style;
  std::vector<std::pair<double, double>> points;
};

struct Mark {
  std::string name;
  double along = 0;
  double value = 0;
};

/// A line chart as inline SVG, with its legend. Only the marks' names are escaped.
std::string draw_chart(const Axis& across, const Axis& up, const std::vector<Series>& lines,
                       const std::vector<Mark>& marks = {});

}  // namespace tactus
