// The page is a template with the report's data in it. Its script draws, and sets only text.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <queue>
#include <ranges>

#include "core/base/html.hpp"
#include "core/base/page.hpp"
#include "memtrace/report/page_parts.hpp"
#include "memtrace/report/whole_report.hpp"

namespace tactus::memtrace {
namespace {

// These keep the page small and quick, however long the trace is.
constexpr std::size_t most_bars = 40000;
constexpr std::size_t most_sites = 2000;
constexpr std::size_t most_findings = 500;
constexpr std::size_t most_flame_stacks = 1000;
constexpr std::size_t longest_name = 160;

std::string clipped(const std::string& name) {
  return name.size() <= longest_name ? name : name.substr(0, longest_name) + "...";
}

/// The lifetimes with the largest area, in order of time: start, end, first and last use, bytes,
/// site.
Json lifetime_bars(const Report& report) {
  using Ranked = std::tuple<double, std::size_t, const trace::Allocation*>;
  std::priority_queue<Ranked, std::vector<Ranked>, std::greater<>> largest;
  for (std::size_t index = 0; index < report.trace.processes.size(); ++index) {
    const trace::Process& process = report.trace.processes[index];
    for (const trace::Allocation& allocation : process.allocations) {
      const double area =
          static_cast<double>(own_bytes(allocation)) *
          static_cast<double>(or_process_end(allocation.released, process) - allocation.made.time);
      if (area > 0 && (largest.size() < most_bars || area > std::get<double>(largest.top()))) {
        largest.emplace(area, index, &allocation);
      }
      if (largest.size() > most_bars) {
        largest.pop();
      }
    }
  }
  std::vector<Json> bars;
  for (; !largest.empty(); largest.pop()) {
    const auto& [area, index, allocation] = largest.top();
    const auto if_used = [&, is_used = allocation->first_use != trace::never](std::uint64_t time) {
      return is_used ? Json(report.seconds_at(time)) : Json(nullptr);
    };
    bars.push_back(
        {report.seconds_at(allocation->made.time),
         report.seconds_at(or_process_end(allocation->released, report.trace.processes[index])),
         if_used(allocation->first_use), if_used(allocation->last_use), allocation->made.size_bytes,
         report.sites.of_stack[index][allocation->made.stack]});
  }
  std::ranges::sort(bars, {}, [](const Json& bar) { return bar[0].get<double>(); });
  return bars;
}

/// What is live at the requested peak, as stacks of indices into `names`, outermost first.
Json flame_stacks(const Report& report) {
  std::map<std::pair<std::size_t, std::uint32_t>, std::uint64_t> bytes_by_stack;
  for (std::size_t index = 0; index < report.trace.processes.size(); ++index) {
    const trace::Process& process = report.trace.processes[index];
    for (const trace::Allocation& allocation : process.allocations) {
      if (is_live_at(process, allocation, report.usage.peak_requested_time)) {
        bytes_by_stack[{index, allocation.made.stack}] += own_bytes(allocation);
      }
    }
  }
  std::vector<std::pair<std::pair<std::size_t, std::uint32_t>, std::uint64_t>> ranked(
      bytes_by_stack.begin(), bytes_by_stack.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.second; });
  Json flame{{"names", Json::array()}, {"stacks", Json::array()}};
  std::map<std::string, std::size_t> index_of_name;
  for (const auto& [key, bytes] : ranked) {
    std::vector<std::string> labels{"(smaller stacks)"};
    if (flame["stacks"].size() < most_flame_stacks) {
      labels = flame_labels(report.symbols.frames(report.trace.processes[key.first], key.second));
    } else if (flame["stacks"].size() > most_flame_stacks) {
      flame["stacks"].back()[0] = flame["stacks"].back()[0].get<std::uint64_t>() + bytes;
      continue;
    }
    Json stack{bytes};
    for (const std::string& label : labels) {
      const auto [entry, is_new] = index_of_name.try_emplace(clipped(label), index_of_name.size());
      if (is_new) {
        flame["names"].push_back(entry->first);
      }
      stack.push_back(entry->second);
    }
    flame["stacks"].push_back(stack);
  }
  return flame;
}

Json page_data(const Report& report) {
  Json data = summary_json(report);
  data["bars"] = lifetime_bars(report);
  data["part_rows"] = part_rows(report);
  data["flame"] = flame_stacks(report);
  data["site_names"] = Json::array();
  for (const CallSite& site : std::views::take(report.sites.sites, most_sites)) {
    data["site_names"].push_back(clipped(describe(site)));
  }
  data["finding_count"] = report.findings.size();
  data["findings"] = Json::array();
  for (const Finding& finding : std::views::take(report.findings, most_findings)) {
    const CallSite& site = report.site_of(finding);
    Json frames = Json::array();
    for (const Frame& frame : site.frames) {
      frames.push_back(clipped(describe(frame)));
    }
    data["findings"].push_back({{"kind", name_of(finding.kind)},
                                {"at_stake", stake_text(finding)},
                                {"gain", finding.gain},
                                {"site", finding.own_site ? Json(nullptr) : Json(finding.site)},
                                {"frames", frames},
                                {"users", finding.own_site ? "" : clipped(users_text(site))},
                                {"problem", finding.problem},
                                {"suggestion", clipped(finding.suggestion)}});
  }
  return data;
}

/// Inside a script element only '<' could end it, and in JSON that stands only in strings.
std::string as_script_text(const Json& data) {
  std::string text;
  for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return text;
}

}  // namespace

std::string render_html(const Report& report) {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<meta name=\"generator\" content=\"tactus-report-page 1\">\n"
      "<title>{}</title>\n<style>{}</style>\n{}"
      "<script type=\"application/json\" id=\"data\">{}</script>\n<script>{}</script>\n</html>\n",
      escape_html(as_utf8(clipped(report.trace.command))), page::style, page::body,
      as_script_text(page_data(report)), page::script);
}

}  // namespace tactus::memtrace
