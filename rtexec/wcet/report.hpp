#pragma once

#include "core/base/text_table.hpp"
#include "core/formats/json_file.hpp"
#include "rtexec/wcet/analysis.hpp"
#include "rtexec/wcet/samples.hpp"

namespace tactus::wcet {

/// Of a loop's responses: on the device, or all the rest.
struct Part {
  const char* title = "";
  const char* column = "";
  /// In the step whose whole response was the longest.
  double in_slowest = 0;
  Analysis analysis;
};

const char* name_of(const Fit& fit);
const char* name_of(Check::Subject subject);

/// An analysis in the words that the terminal and the page share.
struct Report {
  std::string file;
  const Samples& samples;
  Analysis analysis;
  std::vector<Part> parts;

  std::string with_unit(double value) const;
  std::string headline() const;
  /// What a bound means.
  std::string subject() const;
  /// Each has a row of headings, or is empty.
  Rows part_rows() const;
  Rows check_rows() const;
  Rows fit_rows() const;
  Rows later_rows() const;
  Rows empirical_rows() const;
  Rows bound_rows() const;
  std::vector<std::string> remarks() const;

  /// Whether the bound of the lowest probability is within the deadline, if there are both.
  std::optional<bool> meets_deadline() const;

  std::string text() const;
  Json json() const;
};

/// `curve` has bounds at many probabilities, or is empty.
std::string render_html(const Report& report, std::span<const Bound> curve);

/// The probabilities that such a curve needs.
std::vector<double> curve_probabilities(const Request& request);

}  // namespace tactus::wcet
