#include "rtexec/wcet/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text_table.hpp"
#include "core/formats/json_optional.hpp"

namespace tactus::wcet {
namespace {

const char* name_of(const Fit& fit) {
  const bool is_free = fit.freedom == TailModel::Shape::free;
  if (fit.family == Family::peaks) {
    return is_free ? "generalised Pareto" : "exponential";
  }
  return is_free ? "GEV" : "Gumbel";
}

const char* name_of(Check::Subject subject) {
  if (subject == Check::Subject::fit) {
    return "fit";
  }
  return subject == Check::Subject::independence ? "independence" : "identical distribution";
}

std::string rounded(double value) {
  constexpr double first_with_exponent = 1e5;
  return std::abs(value) >= first_with_exponent && std::abs(value) < 1e12
             ? fmt::format("{:.0f}", value)
             : fmt::format("{:.5g}", value);
}

std::string range_text(Interval interval) {
  return interval.lower == interval.upper
             ? ""
             : fmt::format("{} to {}", rounded(interval.lower), rounded(interval.upper));
}

Json json_of(Interval interval) {
  return {interval.lower, interval.upper};
}

/// Of one part of the responses.
struct Part {
  double median = 0;
  double largest = 0;
  /// In the step whose whole response was the longest.
  double in_slowest = 0;
};

Part part_of(std::vector<double> times, const Samples& samples) {
  std::vector<double> responses(times.size());
  std::ranges::transform(samples.device_times, samples.host_times, responses.begin(), std::plus());
  const double in_slowest = times[std::ranges::max_element(responses) - responses.begin()];
  std::ranges::sort(times);
  return {times[times.size() / 2], times.back(), in_slowest};
}

Json json_of(const Part& part) {
  return {{"median", part.median}, {"max", part.largest}, {"in_slowest_step", part.in_slowest}};
}

}  // namespace

std::string Report::with_unit(double value) const {
  return rounded(value) + (samples.unit.empty() ? "" : " " + samples.unit);
}

std::string Report::headline() const {
  return fmt::format("{} samples of {}: least {}, median {}, largest {}", analysis.samples,
                     samples.column == "1" ? file : samples.column, with_unit(analysis.least),
                     with_unit(analysis.median), with_unit(analysis.largest));
}

Rows Report::part_rows() const {
  if (samples.device_times.empty()) {
    return {};
  }
  const auto row = [&](const char* label, const std::vector<double>& times) {
    const Part part = part_of(times, samples);
    return std::vector<std::string>{label, rounded(part.median) + " us",
                                    rounded(part.largest) + " us",
                                    rounded(part.in_slowest) + " us"};
  };
  return {{"part of a response", "median", "largest", "in the slowest step"},
          row("on the device (device_us)", samples.device_times),
          row("host and bus (host_us)", samples.host_times)};
}

Rows Report::check_rows() const {
  Rows rows{{"test of", "by", "statistic", "p", ""}};
  for (const Check& check : analysis.checks) {
    rows.push_back({name_of(check.subject), check.name, fmt::format("{:.4g}", check.statistic),
                    fmt::format("{:.2g}", check.p_value), check.passes() ? "passes" : "FAILS"});
  }
  return rows.size() > 1 ? rows : Rows{};
}

Rows Report::fit_rows() const {
  if (!analysis.fit || !analysis.is_valid()) {
    return {};
  }
  const Fit& fit = *analysis.fit;
  const bool is_peaks = fit.family == Family::peaks;
  const std::string blocks =
      analysis.block > 1 ? fmt::format(" of blocks of {}", analysis.block) : "";
  return {{fmt::format("{}, on {} {}{}", name_of(fit), fit.count, is_peaks ? "peaks" : "maxima",
                       blocks),
           "estimate", "95% interval"},
          {is_peaks ? "threshold" : "location", with_unit(fit.parameters.location),
           range_text(fit.location)},
          {"scale", with_unit(fit.parameters.scale), range_text(fit.scale)},
          {"shape", fmt::format("{:.4f}", fit.parameters.shape), range_text(fit.shape)}};
}

Rows Report::bound_rows() const {
  Rows rows{{"probability for one sample", "estimate", "95% interval"}};
  const bool has_margins = analysis.method == Method::automatic;
  if (has_margins) {
    rows.back().insert(rows.back().begin() + 1, "BOUND");
  }
  for (const Bound& bound : analysis.bounds) {
    rows.push_back({fmt::format("{:g}", bound.probability), with_unit(bound.estimate),
                    range_text(bound.interval)});
    if (has_margins) {
      rows.back().insert(rows.back().begin() + 1, with_unit(bound.value));
    }
  }
  return rows.size() > 1 ? rows : Rows{};
}

std::optional<bool> Report::meets_deadline() const {
  if (!samples.deadline || analysis.bounds.empty()) {
    return std::nullopt;
  }
  return std::ranges::min(analysis.bounds, {}, &Bound::probability).value <= *samples.deadline;
}

std::vector<std::string> Report::remarks() const {
  std::vector<std::string> lines;
  lines.reserve(analysis.problems.size());
  for (const Problem& problem : analysis.problems) {
    lines.push_back(fmt::format("NO BOUND: {}.\n  Try this: {}.", problem.cause, problem.advice));
  }
  if (!analysis.is_valid()) {
    return lines;
  }
  lines = analysis.notes;
  if (const auto meets = meets_deadline(); meets && samples.deadline) {
    lines.push_back(
        fmt::format("At {:g} the deadline of {} is {}.",
                    std::ranges::min(analysis.bounds, {}, &Bound::probability).probability,
                    with_unit(*samples.deadline), *meets ? "met" : "NOT MET"));
  }
  lines.emplace_back(
      "This is no guarantee: it covers only causes of delay that acted during the measurement.");
  return lines;
}

std::string Report::text() const {
  std::string all = headline() + "\n\n";
  for (const Rows& rows : {part_rows(), check_rows(), fit_rows(), bound_rows()}) {
    TextTable table;
    for (const auto& row : rows) {
      table.add(row);
    }
    all += rows.empty() ? "" : table.render() + "\n";
  }
  return fmt::format("{}{}\n", all, fmt::join(remarks(), "\n"));
}

Json Report::json() const {
  Json document = new_document("wcet-result", 1);
  document["valid"] = analysis.is_valid();
  document["method"] = method_names.at(static_cast<std::size_t>(analysis.method));
  document["column"] = samples.column;
  document["unit"] = samples.unit.empty() ? Json(nullptr) : Json(samples.unit);
  document["samples"] = analysis.samples;
  document["block"] = analysis.block;
  document["min"] = analysis.least;
  document["median"] = analysis.median;
  document["max"] = analysis.largest;
  document["parts"] = nullptr;
  if (!samples.device_times.empty()) {
    document["parts"] = {{"device_us", json_of(part_of(samples.device_times, samples))},
                         {"host_us", json_of(part_of(samples.host_times, samples))}};
  }
  document["tests"] = Json::array();
  for (const Check& check : analysis.checks) {
    document["tests"].push_back({{"of", name_of(check.subject)},
                                 {"name", check.name},
                                 {"statistic", check.statistic},
                                 {"p_value", check.p_value},
                                 {"level", check.level},
                                 {"passes", check.passes()}});
  }
  document["fit"] = nullptr;
  if (const auto& fit = analysis.fit) {
    document["fit"] = {
        {"distribution", name_of(*fit)},         {"count", fit->count},
        {"location", fit->parameters.location},  {"scale", fit->parameters.scale},
        {"shape", fit->parameters.shape},        {"location_interval", json_of(fit->location)},
        {"scale_interval", json_of(fit->scale)}, {"shape_interval", json_of(fit->shape)}};
  }
  document["bounds"] = Json::array();
  for (const Bound& bound : analysis.bounds) {
    document["bounds"].push_back({{"probability", bound.probability},
                                  {"value", bound.value},
                                  {"estimate", bound.estimate},
                                  {"interval", json_of(bound.interval)}});
  }
  document["deadline"] = or_null(samples.deadline);
  document["meets_deadline"] = or_null(meets_deadline());
  document["problems"] = Json::array();
  for (const Problem& problem : analysis.problems) {
    document["problems"].push_back({{"cause", problem.cause}, {"advice", problem.advice}});
  }
  document["notes"] = analysis.notes;
  return document;
}

}  // namespace tactus::wcet
