#include "core/formats/json_optional.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::memtrace {
namespace {

constexpr unsigned report_version = 1;

Json text_or_null(const std::string& text) {
  return text.empty() ? Json(nullptr) : Json(text);
}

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

Json processes_json(const trace::Trace& trace) {
  Json processes = Json::array();
  for (const trace::Process& process : trace.processes) {
    processes.push_back({{"id", process.header.process_id},
                         {"program", process.program},
                         {"via", process.header.entry == trace::Entry::layer ? "layer" : "preload"},
                         {"exited", process.header.exit_time != 0},
                         {"allocations", process.allocations.size()}});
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
          {"fixed_cost_bytes", usage.peak_total_bytes ? Json(peak.fixed_bytes) : Json(nullptr)}};
}

Json over_time_json(const Usage& usage) {
  Json moments = Json::array();
  for (const Levels& moment : usage.over_time) {
    moments.push_back(
        {{"time_s", static_cast<double>(moment.time) / 1e9},
         {"requested_bytes", moment.requested_bytes},
         {"real_bytes", usage.peak_real_bytes ? Json(moment.held.real_bytes()) : Json(nullptr)}});
  }
  return moments;
}

}  // namespace

void save_json(const Path& path, const Report& report) {
  const Usage& usage = report.usage;
  Json document = new_document("report", report_version);
  document["command"] = report.trace.command;
  document["intercepted"] = !report.trace.processes.empty();
  document["allocations"] = usage.allocations;
  document["allocations_by_kind"] = {{"buffer", usage.by_kind[0]},
                                     {"sub_buffer", usage.by_kind[1]},
                                     {"image", usage.by_kind[2]},
                                     {"svm", usage.by_kind[3]}};
  document["driver_allocations"] = usage.driver_allocations;
  document["commands"] = usage.commands;
  document["peak_requested_bytes"] = usage.peak_requested_bytes;
  document["peak_real_bytes"] = or_null(usage.peak_real_bytes);
  document["peak_total_bytes"] = or_null(usage.peak_total_bytes);
  document["waste"] = waste_json(usage);
  document["leaked_bytes"] = usage.leaked_bytes;
  document["leaked_allocations"] = usage.leaked_allocations;
  document["lost_events"] = usage.lost_events;
  document["notes"] = report.notes;
  document["processes"] = processes_json(report.trace);
  document["findings"] = Json::array();
  for (const CallSite* site : leaking_sites(report)) {
    document["findings"].push_back({{"kind", "leak"},
                                    {"bytes", site->leaked_bytes},
                                    {"allocations", site->leaked_allocations},
                                    {"frames", frames_json(*site)}});
  }
  document["call_sites"] = Json::array();
  for (const CallSite& site : report.sites) {
    document["call_sites"].push_back({{"bytes", site.total_bytes},
                                      {"allocations", site.allocations},
                                      {"frames", frames_json(site)},
                                      {"commands", site.commands}});
  }
  document["over_time"] = over_time_json(usage);
  write_json(path, document);
}

}  // namespace tactus::memtrace
