#pragma once

#include <memory>

#include "memtrace/analyze/distribution.hpp"
#include "memtrace/findings/findings.hpp"
#include "memtrace/findings/suppressions.hpp"
#include "memtrace/iterations/loop_study.hpp"

namespace tactus::memtrace {

/// Whether a kernel is known to leave that argument alone. It may be empty.
using IsUntouched = std::function<bool(const trace::Process&, const Argument&)>;

/// All that is worked out from a trace.
struct Report {
  Report(const Path& path, const ProfileFor& profile_for, const IsUntouched& is_untouched = {},
         const IterationOptions& options = {});

  /// Times start at the first allocation, and what came before that is at 0.
  double seconds_at(std::uint64_t time) const;
  /// Negative before the first allocation.
  double signed_seconds_at(std::uint64_t time) const;
  /// Whether `trace --keep` has dropped events.
  bool is_cut() const;
  const CallSite& site_of(const Finding& finding) const;
  /// Takes the findings that the rules match out of `findings`.
  Suppressed suppress(const std::vector<SuppressionRule>& rules);

  /// One for each process. They are first, because they are gathered as the trace is read.
  std::vector<Behaviour> behaviours;
  std::vector<Calls> calls;
  trace::Trace trace;
  Symbolizer symbols;
  Usage usage;
  CallSites sites;
  /// What pools and libraries took for themselves.
  std::vector<HeldMemory> held;
  Distribution distribution;
  /// Of the process with most commands.
  std::optional<SteadyLoop> loop;
  /// Of that loop. A trace before version 7 has none.
  std::optional<Iterations> iterations;
  /// What the user has asked of each iteration.
  std::optional<std::uint64_t> deadline_ns;
  std::vector<Finding> findings;
  /// What limits the figures, in sentences.
  std::vector<std::string> notes;
};

std::string render_text(const Report& report, std::size_t top);
/// The bytes or the time, whichever the kind is about.
std::string stake_text(const Finding& finding);
std::string users_text(const CallSite& site);
/// As many of the site's frames as fit on a line.
std::string place_text(const CallSite& site);
Json frames_json(const CallSite& site);

/// All of the JSON but the findings and call sites.
Json summary_json(const Report& report);
Json to_json(const Report& report);
/// One page that loads nothing.
std::string render_html(const Report& report);
/// In the Trace Event format, which Perfetto and chrome://tracing open.
void save_perfetto(const Path& path, const Report& report);

struct Difference {
  std::string text;
  std::shared_ptr<Json> document;
};

Difference compare(const Report& before, const Report& after, std::size_t top);

}  // namespace tactus::memtrace
