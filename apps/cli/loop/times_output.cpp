#include "apps/cli/loop/times_output.hpp"

#include <nlohmann/json.hpp>

#include "core/base/clock.hpp"
#include "core/base/units.hpp"

namespace tactus::cli {

std::vector<std::string> times_heading(std::string label) {
  return {std::move(label), "min", "p50", "p99", "p99.9", "max"};
}

std::vector<std::string> row_of(std::string label, const Distribution& times) {
  return {std::move(label),           format_duration(times.min),  format_duration(times.p50),
          format_duration(times.p99), format_duration(times.p999), format_duration(times.max)};
}

Json json_of(const Distribution& times) {
  return {{"min", microseconds(times.min)},
          {"p50", microseconds(times.p50)},
          {"p99", microseconds(times.p99)},
          {"p999", microseconds(times.p999)},
          {"max", microseconds(times.max)}};
}

void add_statistics(Json& document, const LoopStatistics& statistics) {
  document["steps"] = statistics.steps;
  document["deadline_misses"] = statistics.deadline_misses;
  document["restarts"] = statistics.restarts;
  document["latency_us"] = json_of(statistics.latency);
  document["response_us"] = json_of(statistics.response);
  document["release_delay_us"] = json_of(statistics.release_delay);
  document["device_us"] =
      statistics.device_time.bins.empty() ? Json(nullptr) : json_of(statistics.device_time);
}

}  // namespace tactus::cli
