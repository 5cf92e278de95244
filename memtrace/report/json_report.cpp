#include "core/formats/json_optional.hpp"
#include "memtrace/report/iterations_report.hpp"
#include "memtrace/report/whole_report.hpp"

namespace tactus::memtrace {
namespace {

constexpr unsigned report_version = 1;

Json text_or_null(const std::string& text) {
  return text.empty() ? Json(nullptr) : Json(text);
}

Json processes_json(const trace::Trace& trace) {
  Json processes = Json::array();
  for (const trace::Process& process : trace.processes) {
    processes.push_back({{"id", process.header.process_id},
                         {"program", process.program},
                         {"via", process.header.entry == trace::Entry::layer ? "layer" : "preload"},
                         {"exited", !process.is_cut_short()},
                         {"allocations", process.allocations.size()},
                         {"unknown_calls", process.unknown_calls}});
  }
  return processes;
}

Json waste_json(const Usage& usage) {
  if (!usage.peak_real_bytes) {
    return nullptr;
  }
  const Levels& peak = usage.at_real_peak;
  return {{"buffer_bytes", peak.held.requested_bytes},
          {"rounding_bytes", peak.held.rounding_bytes},
          {"pool_slack_bytes", peak.held.slack_bytes},
          {"fixed_cost_bytes", usage.estimate ? Json(peak.fixed_bytes) : Json(nullptr)}};
}

Json over_time_json(const Report& report) {
  const Usage& usage = report.usage;
  Json moments = Json::array();
  for (const Levels& moment : usage.over_time) {
    moments.push_back(
        {{"time_s", report.seconds_at(moment.time)},
         {"requested_bytes", moment.requested_bytes},
         {"real_bytes", usage.peak_real_bytes ? Json(moment.held.real_bytes()) : Json(nullptr)}});
  }
  return moments;
}

double seconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

Json phases_json(const Report& report) {
  if (!report.loop) {
    return nullptr;
  }
  const double start = report.seconds_at(report.loop->start_time);
  const double end = report.seconds_at(report.loop->end_time);
  return {{"start_up", {{"start_s", 0.0}, {"end_s", start}}},
          {"steady",
           {{"start_s", start},
            {"end_s", end},
            {"iterations", report.loop->iterations},
            {"period_s", seconds(report.loop->period_ns)},
            {"steps_per_iteration", report.loop->steps_per_iteration}}},
          {"shut_down", {{"start_s", end}, {"end_s", report.seconds_at(report.usage.end_time)}}}};
}

Json histogram_json(const Histogram& histogram, bool is_of_times) {
  Json buckets = Json::array();
  for (const auto& [end, bucket] : histogram) {
    buckets.push_back(
        {{is_of_times ? "most_s" : "most_bytes", is_of_times ? Json(seconds(end)) : Json(end)},
         {"allocations", bucket.allocations},
         {"bytes", bucket.bytes}});
  }
  return buckets;
}

Json finding_json(const Finding& finding, const CallSite& site) {
  return {{"kind", name_of(finding.kind)},
          {"bytes", finding.at_stake.bytes},
          {"time_s", seconds(finding.at_stake.time_ns)},
          {"count", finding.at_stake.count},
          {"allocations",
           finding.kind == FindingKind::leak ? finding.at_stake.count : site.allocations},
          {"gain", finding.gain},
          {"certain", finding.is_certain},
          {"grows", finding.grows},
          {"problem", finding.problem},
          {"suggestion", finding.suggestion},
          {"library_call", text_or_null(site.library_call)},
          {"frames", frames_json(site)}};
}

Json held_json(const std::vector<HeldMemory>& memories) {
  Json list = Json::array();
  for (const HeldMemory& held : memories) {
    list.push_back({{"holder", held.holder->name},
                    {"pool", held.holder->is_pool()},
                    {"allocations", held.allocations},
                    {"bytes", held.bytes},
                    {"kept_allocations", held.kept_allocations},
                    {"kept_bytes", held.kept_bytes}});
  }
  return list;
}

}  // namespace

Json frames_json(const CallSite& site) {
  Json frames = Json::array();
  for (const Frame& frame : site.frames) {
    frames.push_back({{"function", text_or_null(frame.source.function)},
                      {"file", text_or_null(frame.source.file)},
                      {"line", frame.source.line == 0 ? Json(nullptr) : Json(frame.source.line)},
                      {"module", text_or_null(frame.module)},
                      {"address", frame.address}});
  }
  return frames;
}

Json summary_json(const Report& report) {
  constexpr std::array operation_names{"other", "launch", "upload", "download",   "copy",
                                       "fill",  "map",    "unmap",  "synchronise"};
  const Usage& usage = report.usage;
  Json document = new_document("report", report_version);
  document["command"] = report.trace.command;
  document["intercepted"] = !report.trace.processes.empty();
  document["allocations"] = usage.allocations;
  for (const MemoryTraits& traits : memory_kinds) {
    if (traits.is_traced()) {
      document["allocations_by_kind"][std::string(traits.key)] =
          usage.by_kind[index_of(traits.kind)];
    }
  }
  document["driver_allocations"] = usage.driver_allocations;
  document["commands"] = usage.commands;
  for (std::size_t kind = 0; kind < operation_names.size(); ++kind) {
    document["operations_by_kind"][operation_names[kind]] = usage.operations[kind];
  }
  document["duration_s"] = report.seconds_at(usage.end_time);
  document["peak_requested_bytes"] = usage.peak_requested_bytes;
  document["peak_real_bytes"] = or_null(usage.peak_real_bytes);
  add_whole_json(report, document);
  document["waste"] = waste_json(usage);
  document["leaked_bytes"] = usage.leaked_bytes;
  document["leaked_allocations"] = usage.leaked_allocations;
  document["held"] = held_json(report.held);
  document["lost_events"] = usage.lost_events;
  document["notes"] = report.notes;
  document["processes"] = processes_json(report.trace);
  document["phases"] = phases_json(report);
  document["iterations"] = iterations_json(report);
  document["cut"] = report.is_cut();
  document["sizes"] = histogram_json(report.distribution.sizes, false);
  document["lifetimes"] = histogram_json(report.distribution.lifetimes, true);
  document["over_time"] = over_time_json(report);
  return document;
}

Json to_json(const Report& report) {
  Json document = summary_json(report);
  document["findings"] = Json::array();
  for (const Finding& finding : report.findings) {
    document["findings"].push_back(finding_json(finding, report.site_of(finding)));
  }
  document["call_sites"] = Json::array();
  for (const CallSite& site : report.sites.sites) {
    document["call_sites"].push_back({{"bytes", site.total_bytes},
                                      {"peak_bytes", site.peak_bytes},
                                      {"allocations", site.allocations},
                                      {"library_call", text_or_null(site.library_call)},
                                      {"frames", frames_json(site)},
                                      {"commands", site.commands}});
  }
  return document;
}

}  // namespace tactus::memtrace
