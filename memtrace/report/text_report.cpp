#include <fmt/format.h>

#include <algorithm>

#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::memtrace {
namespace {

std::string kinds_of(const Usage& usage) {
  constexpr std::array nouns{"buffer", "sub-buffer", "image", "SVM region"};
  std::vector<std::string> parts;
  for (std::size_t kind = 0; kind < nouns.size(); ++kind) {
    if (usage.by_kind[kind] > 0) {
      parts.push_back(format_count(usage.by_kind[kind], nouns[kind]));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void add_waste(const Usage& usage, TextTable& table) {
  const model::Holding& held = usage.at_real_peak.held;
  table.add({"  buffers", format_size(held.requested_bytes),
             "as requested; some may be released and still in use"});
  table.add({"  rounding", format_size(held.rounding_bytes), ""});
  table.add({"  pool slack", format_size(held.slack_bytes), ""});
  if (!usage.peak_total_bytes) {
    table.add({"fixed cost", "unknown", "the profile lacks the cost of a context"});
    return;
  }
  table.add({"fixed cost", format_size(usage.at_real_peak.fixed_bytes), "the driver's contexts"});
  table.add({"peak total", format_size(*usage.peak_total_bytes), "real and fixed together"});
}

std::string totals_of(const Usage& usage) {
  TextTable table;
  table.add({"allocations", std::to_string(usage.allocations), kinds_of(usage)});
  table.add({"commands", std::to_string(usage.commands), ""});
  table.add({"peak requested", format_size(usage.peak_requested_bytes), ""});
  table.add({"peak real", usage.peak_real_bytes ? format_size(*usage.peak_real_bytes) : "unknown",
             usage.peak_real_bytes ? "what the driver holds, by the profile" : ""});
  if (usage.peak_real_bytes) {
    add_waste(usage, table);
  }
  table.add(
      {"leaked", format_size(usage.leaked_bytes),
       usage.leaked_allocations > 0 ? format_count(usage.leaked_allocations, "allocation") : ""});
  return table.render();
}

std::string users_of(const CallSite& site) {
  constexpr std::size_t most_named = 3;
  std::vector<std::pair<std::string, std::uint64_t>> commands(site.commands.begin(),
                                                              site.commands.end());
  std::ranges::stable_sort(commands, std::greater{},
                           [](const auto& command) { return command.second; });
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < std::min(commands.size(), most_named); ++index) {
    parts.push_back(fmt::format("{} ({})", commands[index].first, commands[index].second));
  }
  if (commands.size() > most_named) {
    parts.push_back(fmt::format("{} more", commands.size() - most_named));
  }
  return parts.empty() ? "used by no command" : fmt::format("used by {}", fmt::join(parts, ", "));
}

void add_site(TextTable& table, const CallSite& site, std::uint64_t bytes, std::uint64_t count) {
  table.add({format_size(bytes), fmt::format("{}x", count),
             site.frames.empty() ? "(no call stack)" : describe(site.frames.front())});
  for (std::size_t depth = 1; depth < site.frames.size(); ++depth) {
    table.add({"", "", "from " + describe(site.frames[depth])});
  }
}

std::string section(std::string_view title, const TextTable& table, std::size_t total,
                    std::size_t shown) {
  if (total == 0 || shown == 0) {
    return {};
  }
  const std::string extent = total > shown ? fmt::format(" ({} of {})", shown, total) : "";
  return fmt::format("\n{}{}\n{}", title, extent, table.render());
}

}  // namespace

std::string render_text(const Report& report, std::size_t top_sites) {
  const trace::Trace& trace = report.trace;
  std::string text =
      fmt::format("{} ({})\n{}", trace.command.empty() ? "program" : trace.command,
                  format_count(trace.processes.size(), "process"), totals_of(report.usage));
  TextTable sites;
  for (std::size_t rank = 0; rank < std::min(top_sites, report.sites.size()); ++rank) {
    const CallSite& site = report.sites[rank];
    add_site(sites, site, site.total_bytes, site.allocations);
    sites.add({"", "", users_of(site)});
  }
  text += section("Call sites, by bytes allocated", sites, report.sites.size(), top_sites);

  TextTable leaks;
  const std::vector<const CallSite*> leaking = leaking_sites(report);
  for (std::size_t rank = 0; rank < std::min(top_sites, leaking.size()); ++rank) {
    add_site(leaks, *leaking[rank], leaking[rank]->leaked_bytes, leaking[rank]->leaked_allocations);
  }
  text += section("Leaks", leaks, leaking.size(), top_sites);

  text += report.notes.empty() ? "" : "\n";
  for (const std::string& note : report.notes) {
    text += fmt::format("Note: {}\n", note);
  }
  return text;
}

}  // namespace tactus::memtrace
