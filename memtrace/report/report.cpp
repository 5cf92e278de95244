#include "memtrace/report/report.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "core/base/units.hpp"

namespace tactus::memtrace {

std::vector<const CallSite*> leaking_sites(const Report& report) {
  std::vector<const CallSite*> leaking;
  for (const CallSite& site : report.sites) {
    if (site.leaked_allocations > 0) {
      leaking.push_back(&site);
    }
  }
  std::ranges::stable_sort(leaking, std::greater{}, &CallSite::leaked_bytes);
  return leaking;
}

std::vector<std::string> notes_on(const trace::Trace& trace, const Usage& usage,
                                  const Symbolizer& symbols) {
  std::vector<std::string> notes;
  const auto cut_short = std::ranges::count_if(
      trace.processes, [](const trace::Process& process) { return process.header.exit_time == 0; });
  if (!trace.wait_status) {
    notes.emplace_back(
        "`tactus trace` was killed or is still running; this is read from its .parts folder.");
  } else if (WIFSIGNALED(*trace.wait_status)) {
    notes.push_back(fmt::format("The program was killed by signal {} ({}).",
                                WTERMSIG(*trace.wait_status),
                                strsignal(WTERMSIG(*trace.wait_status))));
  }
  if (cut_short > 0 && usage.leaked_allocations > 0) {
    notes.push_back(fmt::format("{} did not exit normally; what was live then counts as leaked.",
                                format_count(cut_short, "process")));
  }
  if (usage.lost_events > 0) {
    notes.push_back(fmt::format("{} could not be recorded, so every figure covers only the start.",
                                format_count(usage.lost_events, "event")));
  }
  if (usage.total_has_several_contexts) {
    notes.emplace_back("The total counts each context until its process ends, even if released.");
  }
  for (const std::string& module : symbols.changed_modules()) {
    notes.push_back(
        fmt::format("{} is gone or was rebuilt since the trace, so it has no lines.", module));
  }
  return notes;
}

}  // namespace tactus::memtrace
