// The analysis as JSON.

#include <nlohmann/json.hpp>

#include "core/formats/json_optional.hpp"
#include "rtexec/wcet/report.hpp"

namespace tactus::wcet {
namespace {

Json json_of(Interval interval) {
  return {interval.lower, interval.upper};
}

Json json_of(const std::vector<Bound>& bounds) {
  Json all = Json::array();
  for (const Bound& bound : bounds) {
    all.push_back({{"probability", bound.probability},
                   {"value", bound.value},
                   {"estimate", bound.estimate},
                   {"interval", json_of(bound.interval)}});
  }
  return all;
}

Json json_of(const DeadlineMisses& misses) {
  Json windows = Json::array();
  for (const MissWindow& window : misses.windows) {
    windows.push_back({{"steps", window.steps}, {"most_misses", window.most_misses}});
  }
  return {{"count", misses.count},
          {"in_warm_up", misses.in_warm_up},
          {"rate", misses.rate},
          {"rate_bound", misses.rate_bound},
          {"longest_run", or_null(misses.longest_run)},
          {"windows", windows}};
}

Json json_of(const Empirical& empirical) {
  Json bounds = Json::array();
  for (const EmpiricalBound& bound : empirical.bounds) {
    bounds.push_back({{"probability", bound.probability}, {"value", bound.value}});
  }
  return {{"confidence", empirical_confidence},
          {"effective_samples", empirical.effective_samples},
          {"lowest_probability", or_null(empirical.lowest_probability)},
          {"samples_needed", or_null(empirical.samples_needed)},
          {"bounds", bounds},
          {"misses", empirical.misses ? json_of(*empirical.misses) : Json(nullptr)}};
}

Json json_of(const Part& part) {
  return {
      {"median", part.analysis.median},          {"max", part.analysis.largest},
      {"in_slowest_step", part.in_slowest},      {"valid", part.analysis.is_valid()},
      {"bounds", json_of(part.analysis.bounds)}, {"empirical", json_of(part.analysis.empirical)}};
}

}  // namespace

Json Report::json() const {
  Json document = new_document("wcet-result", 1);
  document["valid"] = analysis.is_valid();
  document["method"] = method_names.at(static_cast<std::size_t>(analysis.method));
  document["column"] = samples.column;
  document["unit"] = samples.unit.empty() ? Json(nullptr) : Json(samples.unit);
  document["samples"] = analysis.samples;
  document["block"] = analysis.block;
  document["warm_up"] = analysis.warm_up;
  document["cluster_size"] = analysis.cluster_size;
  document["min"] = analysis.least;
  document["median"] = analysis.median;
  document["max"] = analysis.largest;
  document["parts"] = nullptr;
  for (const Part& part : parts) {
    document["parts"][part.column] = json_of(part);
  }
  document["tests"] = Json::array();
  for (const Check& check : analysis.checks) {
    document["tests"].push_back(
        {{"of", name_of(check.subject)},
         {"name", check.name},
         {"statistic", check.statistic},
         {"p_value", check.p_value},
         {"level", check.level},
         {"effect", check.effect_limit ? Json(check.effect) : Json(nullptr)},
         {"effect_limit", or_null(check.effect_limit)},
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
  document["bounds"] = json_of(analysis.bounds);
  document["later_checks"] = Json::array();
  for (const LaterCheck& check : analysis.later_checks) {
    document["later_checks"].push_back({{"probability", check.probability},
                                        {"bound", check.bound},
                                        {"allowed", check.allowed},
                                        {"found", check.found}});
  }
  document["empirical"] = json_of(analysis.empirical);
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
