#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/rewrite/commands.hpp"
#include "apps/workflows/rewriting/rewrite.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"

namespace tactus::cli {
namespace {

using rewriting::Remark;

/// One for each input, or none.
std::vector<std::string> output_paths(const RewriteOptions& options, const Output& output) {
  if (options.output.empty() && !options.check && !options.diff) {
    fail("give -o with the file to write, or --check or --diff");
  }
  const bool is_folder = options.inputs.size() > 1 ||
                         std::filesystem::is_directory(options.output) ||
                         options.output.ends_with('/');
  std::vector<std::string> taken = options.inputs;
  check_apart("--json", output.json, taken);
  taken.push_back(output.json);
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < options.inputs.size() && !options.output.empty(); ++index) {
    paths.push_back(is_folder ? (options.output / Path(options.inputs[index]).filename()).string()
                              : options.output);
    check_apart("-o", paths.back(), taken);
    taken.push_back(paths.back());
  }
  if (is_folder && !paths.empty()) {
    std::filesystem::create_directories(options.output);
  }
  std::ranges::for_each(paths, check_writable);
  return paths;
}

Json remarks_json(const std::vector<Remark>& remarks) {
  Json list = Json::array();
  for (const Remark& remark : remarks) {
    list.push_back({{"line", remark.line}, {"kind", remark.kind}, {"text", remark.text}});
  }
  return list;
}

/// Gives the step's part of the JSON.
Json assess(const std::string& path, const rewriting::StepReport& step, std::string& text) {
  struct Hazard {
    const char* kind;
    const char* plural;
    const char* effect;
  };
  constexpr std::array<Hazard, 5> hazards{
      {{"allocation", "allocations", "allocates in every step, for a time with no bound"},
       {"free", "frees", "frees, and waits for the device"},
       {"copy", "copies", "copies, and may block the host"},
       {"launch", "launches", nullptr},
       {"wait", "waits", "waits for the device"}}};
  Json entry{{"name", step.name}, {"line", step.line}};
  std::vector<std::string> counts;
  for (const Hazard& hazard : hazards) {
    const std::size_t count = std::ranges::count(step.calls, hazard.kind, &Remark::kind);
    entry[hazard.plural] = count;
    counts.push_back(fmt::format("{} {}", count, count == 1 ? hazard.kind : hazard.plural));
  }
  text += fmt::format("{}:{}: {} has {}\n", path, step.line, step.name, fmt::join(counts, ", "));
  for (const Remark& call : step.calls) {
    const char* const effect = std::ranges::find(hazards, call.kind, &Hazard::kind)->effect;
    text +=
        effect != nullptr ? fmt::format("{}:{}: {} {}\n", path, call.line, call.text, effect) : "";
  }
  entry["calls"] = remarks_json(step.calls);
  entry["changes"] = remarks_json(step.changes);
  return entry;
}

std::string list_changes(const std::string& path, const rewriting::Output& file) {
  std::vector<Remark> changes = file.changes;
  for (const rewriting::StepReport& step : file.steps) {
    changes.insert(changes.end(), step.changes.begin(), step.changes.end());
  }
  std::ranges::stable_sort(changes, {}, &Remark::line);
  std::string text;
  for (const Remark& change : changes) {
    text += fmt::format("{}:{}: {}: {}\n", path, change.line, change.kind, change.text);
  }
  if (file.diff.empty()) {
    return text + fmt::format("{}: {}\n", path,
                              file.was_rewritten_before ? "already rewritten" : "nothing changed");
  }
  if (!file.arena.empty()) {
    text += fmt::format(
        "{}: an arena of {} on the device, {} pinned and {} managed. Its steps are no longer "
        "re-entrant: call them from one thread at a time\n",
        path, format_size(file.arena_bytes[0]), format_size(file.arena_bytes[1]),
        format_size(file.arena_bytes[2]));
  }
  return text;
}

}  // namespace

ExitStatus rewrite_command(const RewriteOptions& options, const Output& output) {
  const rewriting::Request request = workflows::rewrite_request(options);
  const std::vector<std::string> paths = output_paths(options, output);
  const std::vector<rewriting::Output> files = workflows::rewrite_sources(request);
  Json document = new_document("rewrite", 1);
  for (std::size_t index = 0; index < files.size(); ++index) {
    const rewriting::Output& file = files[index];
    const std::string& path = options.inputs[index];
    Json entry{{"input", path},
               {"changed", !options.check && !file.diff.empty()},
               {"steps", Json::array()},
               {"changes", remarks_json(file.changes)},
               {"arena_bytes", file.arena_bytes}};
    std::string assessment;
    for (const rewriting::StepReport& step : file.steps) {
      entry["steps"].push_back(assess(path, step, assessment));
    }
    document["files"].push_back(entry);
    if (options.check) {
      output.print(assessment.empty() ? path + ": no step allocates, copies or waits by itself\n"
                                      : assessment);
    } else if (options.diff) {
      output.print(file.diff);
      fmt::print(stderr, "{}", list_changes(path, file));
    } else {
      output.print(list_changes(path, file));
    }
    if (!paths.empty()) {
      write_file(paths[index], file.text);
    }
  }
  output.save(document);
  const bool passes = !options.check || std::ranges::all_of(files, workflows::is_fit_for_real_time);
  return passes ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
