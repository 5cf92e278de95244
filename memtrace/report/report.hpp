#pragma once

#include "memtrace/analyze/call_sites.hpp"
#include "memtrace/analyze/usage.hpp"

namespace tactus::memtrace {

struct Report {
  const trace::Trace& trace;
  Usage usage;
  std::vector<CallSite> sites;
  /// What limits the figures, in sentences.
  std::vector<std::string> notes;
};

/// The sites that leak, the largest leak first.
std::vector<const CallSite*> leaking_sites(const Report& report);

/// What the trace itself says about how far it can be trusted.
std::vector<std::string> notes_on(const trace::Trace& trace, const Usage& usage,
                                  const Symbolizer& symbols);

std::string render_text(const Report& report, std::size_t top_sites);
void save_json(const Path& path, const Report& report);

}  // namespace tactus::memtrace
