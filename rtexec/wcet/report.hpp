#pragma once

#include "core/base/text_table.hpp"
#include "core/formats/json_file.hpp"
#include "rtexec/wcet/analysis.hpp"
#include "rtexec/wcet/samples.hpp"

namespace tactus::wcet {

/// An analysis in the words that the terminal and the page share.
struct Report {
  std::string file;
  const Samples& samples;
  Analysis analysis;

  std::string with_unit(double value) const;
  std::string headline() const;
  /// Each has a row of headings, or is empty. The parts are a loop's, on the device and the host.
  Rows part_rows() const;
  Rows check_rows() const;
  Rows fit_rows() const;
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
