#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rtexec/wcet/report.hpp"

namespace tactus::workflows {

struct WcetOptions {
  std::string samples;
  std::string method = "auto";
  std::optional<std::size_t> block;
  std::vector<std::string> probabilities;
  std::string column;
  std::string unit;
  std::optional<unsigned> thread;
  std::optional<std::size_t> skip;
  std::string deadline;
  std::vector<std::size_t> windows;
  std::string noise;
  std::string html;
};

wcet::Request wcet_request(const WcetOptions& options);

/// With the deadline and the noise that the options give, in the samples' unit.
wcet::Samples load_samples(const WcetOptions& options);

struct WcetResult {
  /// It refers to the samples.
  wcet::Report report;
  /// Bounds at many probabilities, if a page is to be drawn.
  std::vector<wcet::Bound> curve;
  /// Whether there is a bound, and it is within any --deadline.
  bool passes = false;
};

WcetResult analyse_samples(const WcetOptions& options, wcet::Request request,
                           const wcet::Samples& samples);

}  // namespace tactus::workflows
