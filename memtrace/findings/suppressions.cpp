#include "memtrace/findings/suppressions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <sstream>

#include "core/base/fail.hpp"
#include "core/base/text_input.hpp"
#include "core/base/units.hpp"
#include "core/base/words.hpp"

namespace tactus::memtrace {
namespace {

/// A '#' inside a word is part of a name.
std::string_view without_comment(std::string_view line) {
  line = trimmed(line);
  return line.starts_with('#')
             ? ""
             : trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

/// So that a rule for line 1 does not match line 14.
bool ends_in_line_number(std::string_view pattern) {
  const std::size_t before = pattern.find_last_not_of("0123456789");
  return before != std::string_view::npos && before + 1 < pattern.size() && pattern[before] == ':';
}

std::string glob_of(std::string_view pattern) {
  const bool is_at_start = pattern.starts_with('^');
  const bool is_at_end = pattern.ends_with('$');
  pattern.remove_prefix(is_at_start ? 1 : 0);
  pattern.remove_suffix(is_at_end ? 1 : 0);
  std::string glob = is_at_start ? "" : "*";
  for (const char letter : pattern) {
    // Names hold these, and only '*' is special in a rule.
    glob += letter == '[' || letter == '?' || letter == '\\' ? "\\" : "";
    glob += letter;
  }
  return is_at_end || ends_in_line_number(pattern) ? glob : glob + "*";
}

SuppressionRule parse_rule(std::string_view text, const std::string& place) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    fail("{}: '{}' is no rule; write KIND:PATTERN, such as leak:load_model", place, excerpt(text));
  }
  const std::string kind = lower_case(trimmed(text.substr(0, colon)));
  const std::string_view pattern = trimmed(text.substr(colon + 1));
  const auto* const known = std::ranges::find(finding_names, kind);
  if (known == finding_names.end() && kind != "*") {
    fail("{}: no finding is called '{}'; {}", place, excerpt(kind),
         suggest(kind, {finding_names.begin(), finding_names.end()}));
  }
  if (pattern.find_first_not_of("^$") == std::string_view::npos) {
    fail("{}: '{}' has no pattern; {}:* matches every call site", place, excerpt(text), kind);
  }
  SuppressionRule rule{.glob = glob_of(pattern), .text = std::string(text), .place = place};
  if (known != finding_names.end()) {
    rule.kind = static_cast<FindingKind>(known - finding_names.begin());
  }
  return rule;
}

/// All that a pattern may match. A finding with no stack still has the empty name, for `*`.
std::set<std::string> names_in_stack(const std::vector<Frame>& frames) {
  std::set<std::string> names{""};
  for (const Frame& frame : frames) {
    names.insert(function_of(frame));
    names.insert(frame.module);
    names.insert(Path(frame.module).filename());
    for (const Path& file : {Path(frame.source.file), Path(frame.source.file).filename()}) {
      if (!file.empty()) {
        names.insert(file);
        names.insert(fmt::format("{}:{}", file.string(), frame.source.line));
      }
    }
  }
  return names;
}

std::set<std::string> kernels_of(const Finding& finding, const CallSites& sites) {
  std::set<std::string> names{finding.kernel};
  if (!finding.own_site) {
    for (const auto& [name, count] : sites.sites[finding.site].commands) {
      names.insert(name);
    }
  }
  return names;
}

bool matches_any(const SuppressionRule& rule, const std::set<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return ::fnmatch(rule.glob.c_str(), name.c_str(), 0) == 0;
  });
}

}  // namespace

std::vector<SuppressionRule> read_suppressions(const Path& path) {
  std::istringstream lines(read_source(path));
  std::vector<SuppressionRule> rules;
  std::string line;
  for (std::size_t number = 1; std::getline(lines, line); ++number) {
    if (const std::string_view text = without_comment(line); !text.empty()) {
      rules.push_back(parse_rule(text, fmt::format("{}:{}", path.string(), number)));
    }
  }
  return rules;
}

Suppressed suppress(const std::vector<SuppressionRule>& rules, const trace::Trace& trace,
                    const Symbolizer& symbols, const CallSites& sites,
                    std::vector<Finding>& findings) {
  std::set<const SuppressionRule*> used;
  const auto is_suppressed = [&](const Finding& finding) {
    const std::set<std::string> kernels = kernels_of(finding, sites);
    std::set<const SuppressionRule*> matched;
    for (const StackId& stack : finding.stacks) {
      const std::set<std::string> names =
          names_in_stack(symbols.frames(trace.processes[stack.process], stack.id));
      bool is_matched = false;
      for (const SuppressionRule& rule : rules) {
        if (rule.kind.value_or(finding.kind) == finding.kind &&
            (matches_any(rule, names) || matches_any(rule, kernels))) {
          matched.insert(&rule);
          is_matched = true;
        }
      }
      if (!is_matched) {
        return false;
      }
    }
    used.insert(matched.begin(), matched.end());
    return !matched.empty();
  };
  Suppressed suppressed{.findings = std::erase_if(findings, is_suppressed)};
  std::ranges::copy_if(rules, std::back_inserter(suppressed.unused_rules),
                       [&](const SuppressionRule& rule) { return !used.contains(&rule); });
  return suppressed;
}

std::vector<std::string> notes_on(const Suppressed& suppressed) {
  std::vector<std::string> notes{
      fmt::format("Suppressed {}.", format_count(suppressed.findings, "finding"))};
  for (const SuppressionRule& rule : suppressed.unused_rules) {
    notes.push_back(fmt::format("{}: '{}' suppressed nothing.", rule.place, excerpt(rule.text)));
  }
  return notes;
}

}  // namespace tactus::memtrace
