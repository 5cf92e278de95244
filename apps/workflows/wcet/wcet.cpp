#include "apps/workflows/wcet/wcet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "rtexec/wcet/quantities.hpp"

namespace tactus::workflows {
namespace {

/// What a number in `unit` has to be multiplied by to be in that of the samples.
double factor_to(const wcet::Samples& samples, const std::string& unit, std::string_view what) {
  if (unit == samples.unit) {
    return 1;
  }
  if (nanoseconds_in(unit) == 0 || nanoseconds_in(samples.unit) == 0) {
    const auto in = [](const std::string& name) {
      return name.empty() ? "no unit" : "the unit " + name;
    };
    fail("{} has {}, and the samples have {}; see --unit", what, in(unit), in(samples.unit));
  }
  return nanoseconds_in(unit) / nanoseconds_in(samples.unit);
}

// What is missing from a loop's samples is likely to be its longest steps.
void refuse_gaps(const wcet::Samples& samples, wcet::Analysis& analysis) {
  if (samples.cut_short > 0) {
    analysis.problems.push_back(
        {fmt::format("{} of the steps gave up at the deadline, so their times are not known",
                     samples.cut_short),
         "measure with --on-miss wait"});
  }
  if (samples.lost > 0) {
    analysis.problems.push_back(
        {fmt::format("{} samples were lost on their way to the file", samples.lost),
         "write to a faster disk, or raise the spec's sample_capacity"});
  }
  if (!analysis.is_valid()) {
    analysis.bounds.clear();
  }
}

}  // namespace

wcet::Request wcet_request(const WcetOptions& options) {
  wcet::Request request{.block = options.block};
  request.method = static_cast<wcet::Method>(std::ranges::find(wcet::method_names, options.method) -
                                             wcet::method_names.begin());
  if (!options.probabilities.empty()) {
    request.probabilities.clear();
  }
  for (const std::string& text : options.probabilities) {
    constexpr double rarest = 1e-30;
    const auto probability = wcet::read_quantity(text, false);
    if (!probability || !probability->unit.empty() || std::isnan(probability->number) ||
        probability->number < rarest || probability->number >= 1) {
      fail("'{}' is not a probability from {:g} to below 1; write it like 1e-9", text, rarest);
    }
    request.probabilities.push_back(probability->number);
  }
  return request;
}

wcet::Samples load_samples(const WcetOptions& options) {
  wcet::Samples samples = wcet::read_samples(
      options.samples, {options.column, options.unit, options.thread, options.skip});
  if (!options.deadline.empty()) {
    const auto deadline = wcet::read_quantity(options.deadline, false);
    if (!deadline || !std::isfinite(deadline->number) || deadline->number <= 0) {
      fail("'{}' is not a deadline; write it like 250us", options.deadline);
    }
    samples.deadline = deadline->number * factor_to(samples, deadline->unit, "--deadline");
  }
  if (!options.noise.empty()) {
    const wcet::Samples noise = wcet::read_samples(options.noise, {});
    const double factor = noise.unit.empty() ? 1 : factor_to(samples, noise.unit, "--noise");
    samples.host_noise.clear();
    for (const double value : noise.values) {
      samples.host_noise.push_back({value * factor, 1});
    }
  }
  return samples;
}

WcetResult analyse_samples(const WcetOptions& options, wcet::Request request,
                           const wcet::Samples& samples) {
  const auto asked = static_cast<std::ptrdiff_t>(request.probabilities.size());
  if (!options.html.empty()) {
    const std::vector<double> more = wcet::curve_probabilities(request);
    request.probabilities.insert(request.probabilities.end(), more.begin(), more.end());
  }
  wcet::Report report{Path(options.samples).filename().string(), samples,
                      wcet::analyse(samples.values, request)};
  refuse_gaps(samples, report.analysis);
  std::vector<wcet::Bound>& bounds = report.analysis.bounds;
  std::vector<wcet::Bound> curve;
  if (!bounds.empty()) {
    curve.assign(bounds.begin() + asked, bounds.end());
    bounds.resize(asked);
  }
  // A deadline that only the file states is shown, but nobody has asked for it to be a gate.
  const bool is_too_late = !options.deadline.empty() && report.meets_deadline() == false;
  return {report, curve, report.analysis.is_valid() && !is_too_late};
}

}  // namespace tactus::workflows
