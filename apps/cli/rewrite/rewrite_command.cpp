
#include <algorithm>
#include <nlohmann/json.hpp>

#include "apps/cli/rewrite/commands.hpp"
#include "apps/workflows/rewriting/rewrite.hpp"
#include "core/base/fail.hpp"
#include "core/base/format.hpp"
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
  taken.push_back(output.json);
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < options.inputs.size() && !options.output.empty(); ++index) {
    paths.push_back(is_folder ? (options.output / Path(options.inputs[index]).filename()).string()
                              : options.output);
    if (std::ranges::count(paths, paths.back()) > 1) {
      fail("two inputs would both be written to {}; rewrite them into different folders",
           paths.back());
    }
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
Json assess(const std::string& path, const rewriting::StepReport& step, bool is_fully_rewritten,
            std::string& text) {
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
    const bool is_allowed = is_fully_rewritten && (call.kind == "copy" || call.kind == "wait");
    if (effect != nullptr && !is_allowed) {
      text += fmt::format("{}:{}: {} {}\n", path, call.line, call.text, effect);
    }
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
  if (!file.arena.empty() && file.arena_bytes == decltype(file.arena_bytes){}) {
    text += path + ": its steps are no longer re-entrant: call them from one thread at a time\n";
  } else if (!file.arena.empty()) {
    text += fmt::format(
        "{}: an arena of {} on the device, {} pinned and {} managed. Its steps are no longer "
        "re-entrant: call them from one thread at a time\n",
        path, format_size(file.arena_bytes[0]), format_size(file.arena_bytes[1]),
        format_size(file.arena_bytes[2]));
  }
  return text;
}

/// Gives the file's part of the JSON.
Json report_on(const std::string& path, const rewriting::Output& file,
               const RewriteOptions& options, const Output& output) {
  Json entry{{"input", path},
             {"changed", !options.check && !file.diff.empty()},
             {"steps", Json::array()},
             {"changes", remarks_json(file.changes)},
             {"arena_bytes", file.arena_bytes},
             {"set_up", file.set_up},
             {"failure", file.failure.empty() ? Json() : Json(file.failure)}};
  std::string assessment;
  for (const rewriting::StepReport& step : file.steps) {
    entry["steps"].push_back(assess(path, step, file.is_fully_rewritten, assessment));
  }
  if (!file.failure.empty()) {
    tell(fmt::format("{} does not compile:\n{}", path, file.failure));
  } else if (options.check) {
    output.print(assessment.empty() ? path + ": no step allocates, copies or waits by itself\n"
                                    : assessment);
    if (!assessment.empty() && file.is_fully_rewritten) {
      output.print(path + ": fully rewritten, so the copies and waits that are left pass\n");
    }
    if (!file.set_up.empty()) {
      output.print(fmt::format("{}: not counted, as set-up or tear-down: {}\n", path,
                               fmt::join(file.set_up, ", ")));
    }
  } else if (options.diff) {
    output.print(file.diff);
    fmt::print(stderr, "{}", list_changes(path, file));
  } else {
    output.print(list_changes(path, file));
  }
  return entry;
}

}  // namespace

ExitStatus rewrite_command(const RewriteOptions& options, const Output& output) {
  const rewriting::Request request = workflows::rewrite_request(options);
  const std::vector<std::string> paths = output_paths(options, output);
  const auto [files, reserved_blocks] = workflows::rewrite_sources(request);
  Json document = new_document("rewrite", 1);
  std::size_t failures = 0;
  for (std::size_t index = 0; index < files.size(); ++index) {
    document["files"].push_back(report_on(options.inputs[index], files[index], options, output));
    failures += files[index].failure.empty() ? 0 : 1;
    if (!paths.empty() && files[index].failure.empty()) {
      write_file(paths[index], files[index].text);
    }
  }
  const std::uint64_t blocks = reserved_blocks[0] + reserved_blocks[1];
  document["reserved_bytes"] = blocks * request.most_buffer_bytes;
  if (blocks > 0 && !options.check) {
    tell(fmt::format("starting the model takes {} of {} for its variable-size buffers",
                     format_count(blocks, "block"), format_size(request.most_buffer_bytes)));
  }
  output.save(document);
  if (failures > 0) {
    fail("{} of {} could not be read", failures, format_count(files.size(), "file"));
  }
  const bool passes = !options.check || std::ranges::all_of(files, workflows::is_fit_for_real_time);
  return passes ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
