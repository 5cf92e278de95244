#pragma once

// The findings that a user has accepted. docs/findings.md defines the file.

#include "memtrace/findings/finding.hpp"

namespace tactus::memtrace {

struct SuppressionRule {
  /// Empty for every kind.
  std::optional<FindingKind> kind;
  /// For fnmatch(3).
  std::string glob;
  /// As the user wrote it.
  std::string text;
  /// "file:line".
  std::string place;
};

/// Throws an error that names the file and the line.
std::vector<SuppressionRule> read_suppressions(const Path& path);

struct Suppressed {
  std::size_t findings = 0;
  /// Those that had no part in removing any.
  std::vector<SuppressionRule> unused_rules;
};

/// Removes each finding all of whose stacks some rule matches. A call site may stand for many
/// stacks, and a rule about one caller must not hide the same waste under another.
Suppressed suppress(const std::vector<SuppressionRule>& rules, const trace::Trace& trace,
                    const Symbolizer& symbols, const CallSites& sites,
                    std::vector<Finding>& findings);

std::vector<std::string> notes_on(const Suppressed& suppressed);

}  // namespace tactus::memtrace
