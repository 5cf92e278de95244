#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/cli/wcet/commands.hpp"
#include "apps/workflows/wcet/wcet.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "rtexec/wcet/quantities.hpp"
#include "rtexec/wcet/report.hpp"

namespace tactus::cli {
namespace {

using namespace wcet;

Request request_of(const WcetOptions& options) {
  Request request{.block = options.block};
  request.method =
      static_cast<Method>(std::ranges::find(method_names, options.method) - method_names.begin());
  if (!options.probabilities.empty()) {
    request.probabilities.clear();
  }
  for (const std::string& text : options.probabilities) {
    constexpr double rarest = 1e-30;
    const auto probability = read_quantity(text, false);
    if (!probability || !probability->unit.empty() || std::isnan(probability->number) ||
        probability->number < rarest || probability->number >= 1) {
      fail("'{}' is not a probability from {:g} to below 1; write it like 1e-9", text, rarest);
    }
    request.probabilities.push_back(probability->number);
  }
  return request;
}

/// What a number in `unit` has to be multiplied by to be in that of the samples.
double factor_to(const Samples& samples, const std::string& unit, std::string_view what) {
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

Samples load(const WcetOptions& options) {
  Samples samples =
      read_samples(options.samples, {options.column, options.unit, options.thread, options.skip});
  if (!options.deadline.empty()) {
    const auto deadline = read_quantity(options.deadline, false);
    if (!deadline || !std::isfinite(deadline->number) || deadline->number <= 0) {
      fail("'{}' is not a deadline; write it like 250us", options.deadline);
    }
    samples.deadline = deadline->number * factor_to(samples, deadline->unit, "--deadline");
  }
  if (!options.noise.empty()) {
    const Samples noise = read_samples(options.noise, {});
    const double factor = noise.unit.empty() ? 1 : factor_to(samples, noise.unit, "--noise");
    samples.host_noise.clear();
    for (const double value : noise.values) {
      samples.host_noise.push_back({value * factor, 1});
    }
  }
  return samples;
}

// What is missing from a loop's samples is likely to be its longest steps.
void refuse_gaps(const Samples& samples, Analysis& analysis) {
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

ExitStatus wcet_command(const WcetOptions& options, const Output& output) {
  Request request = request_of(options);
  if (!options.html.empty()) {
    check_apart("--html", options.html, {options.samples, options.noise, output.json});
    check_writable(options.html);
  }
  const Samples samples = load(options);
  const auto asked = static_cast<std::ptrdiff_t>(request.probabilities.size());
  if (!options.html.empty()) {
    const std::vector<double> more = curve_probabilities(request);
    request.probabilities.insert(request.probabilities.end(), more.begin(), more.end());
  }
  Report report{Path(options.samples).filename().string(), samples,
                analyse(samples.values, request)};
  refuse_gaps(samples, report.analysis);
  std::vector<Bound>& bounds = report.analysis.bounds;
  std::vector<Bound> curve;
  if (!bounds.empty()) {
    curve.assign(bounds.begin() + asked, bounds.end());
    bounds.resize(asked);
  }
  output.print(report.text());
  output.save(report.json());
  if (!options.html.empty()) {
    write_file(options.html, render_html(report, curve));
  }
  // A deadline that only the file states is shown, but nobody has asked for it to be a gate.
  const bool is_too_late = !options.deadline.empty() && report.meets_deadline() == false;
  return report.analysis.is_valid() && !is_too_late ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
