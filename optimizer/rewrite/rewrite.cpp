#include "optimizer/rewrite/rewrite.hpp"

#include <algorithm>
#include <deque>

#include "core/base/files.hpp"
#include "core/base/format.hpp"
#include "optimizer/rewrite/passes.hpp"
#include "optimizer/rewrite/reader.hpp"
#include "optimizer/rewrite/support_text.hpp"
#include "optimizer/rewrite/writer.hpp"

namespace tactus::rewriting {
namespace {

void transform(Step& step, const File& file, const Request& request, const CallGraph& calls,
               Output& output) {
  step.shares_memory_with_host = std::ranges::any_of(
      step.buffers, [](const auto& each) { return each.second.space != Space::device; });
  for_each_live(step.body, [&](const Statement& each) {
    step.shares_memory_with_host = step.shares_memory_with_host || uses_hosts_memory(each, step);
  });
  if (request.wants(Change::hoist)) {
    hoist_buffers(step, request);
    keep_between_steps(step, calls);
  }
  if (!step.obstacle.empty()) {
    step.leave(step.report.line, "its copies, launches and waits stay, because " + step.obstacle);
  } else {
    if (request.wants(Change::redundant)) {
      move_first_copies(step);
      remove_redundant(step);
      skip_idle_iterations(step);
    }
    if (request.wants(Change::constants)) {
      upload_constants_once(step, file.lone_symbols);
    }
    if (request.wants(Change::pinned)) {
      copy_on_host(step);
    }
    find_runs(step, request);
    if (request.wants(Change::redundant)) {
      explain_waits(step);
    }
  }
  plan_arena(step, request, output.arena_bytes);
  std::ranges::stable_sort(step.report.changes, {}, &Remark::line);
}

void drop_shared_symbols(std::deque<File>& files) {
  for (File& file : files) {
    for (const auto& [name, key] : file.exported_symbols) {
      const auto imports = [&, &wanted = name](const File& other) {
        return other.imported_symbols.contains(wanted);
      };
      if (std::ranges::any_of(files, imports)) {
        file.lone_symbols.erase(key);
      }
    }
  }
}

void add_reports(const File& file, Output& output) {
  for (const Step& step : file.steps) {
    const StepReport& report = step.report;
    if (step.is_in_every_step && !step.is_helper && !report.calls.empty()) {
      output.steps.push_back(report);
      continue;
    }
    output.changes.insert(output.changes.end(), report.changes.begin(), report.changes.end());
    if (!step.is_in_every_step && !report.calls.empty() && !report.name.starts_with("tactus_")) {
      output.set_up.push_back(report.name);
    }
  }
}

/// After the file, so that the files of one program have different names.
std::string arena_name(const std::string& path, const Answer& answer) {
  std::string name = Path(path).stem();
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  name = "tactus_" + name;
  while (std::ranges::count(answer.outputs, name, &Output::arena) > 0) {
    name += "_2";
  }
  return name;
}

bool is_of_a_step(const Lifecycle& lifecycle, const std::deque<File>& files) {
  return std::ranges::any_of(files, [&](const File& file) {
    return std::ranges::any_of(file.steps, [&](const Step& step) {
      const std::string& name = step.report.name;
      return step.is_in_every_step && (name.starts_with(lifecycle.model) ||
                                       name.find("::" + lifecycle.model) != std::string::npos);
    });
  });
}

/// The generator's own functions take and give back every file's arena.
void join_lifecycles(const std::deque<File>& files, std::size_t own, Answer& answer, Edits& edits) {
  std::string declarations;
  for (const Lifecycle& lifecycle : files[own].lifecycles) {
    const bool has_steps = is_of_a_step(lifecycle, files);
    for (const Output& other : answer.outputs) {
      if (other.arena.empty() || !has_steps) {
        continue;
      }
      const std::string name = other.arena + (lifecycle.is_start ? "_initialize" : "_terminate");
      declarations += &other == &answer.outputs[own] ? "" : fmt::format("void {}();\n", name);
      // After it has chosen the device, and before it lets go of it.
      lifecycle.is_start ? edits.insert(lifecycle.body.end - 1, fmt::format("  ::{}();\n", name))
                         : edits.insert(lifecycle.body.begin + 1, fmt::format("\n  ::{}();", name));
      answer.outputs[own].changes.push_back(
          {lifecycle.line, "hoist", fmt::format("{} calls {}", lifecycle.name, name)});
    }
  }
  if (!declarations.empty()) {
    edits.insert(files[own].start, fmt::format("{}\n{}\n", rewritten_mark, declarations));
  }
}

std::string_view comments_at_top(const File& file) {
  return std::string_view(file.text).substr(0, file.start);
}

/// If nothing could be changed, --check must still be able to tell that it was tried.
void mark_unchanged_model(const std::deque<File>& files, const Answer& answer,
                          std::deque<Edits>& edits) {
  const auto is_marked = [](const Output& each) {
    return !each.arena.empty() || each.was_rewritten_before;
  };
  const auto has_kept_calls = [](const StepReport& step) {
    return std::ranges::any_of(
        step.calls, [](const Remark& call) { return call.kind == "copy" || call.kind == "wait"; });
  };
  if (std::ranges::any_of(answer.outputs, is_marked)) {
    return;
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (std::ranges::any_of(answer.outputs[index].steps, has_kept_calls)) {
      edits[index].insert(files[index].start, fmt::format("{}\n", rewritten_mark));
    }
  }
}

/// A file that rewriting leaves as it is has no mark, so it goes by the others of its model.
void find_fully_rewritten(const std::deque<File>& files, Answer& answer) {
  const auto has_mark = [&](std::string_view mark) {
    return std::ranges::any_of(files, [&](const File& file) {
      return comments_at_top(file).find(mark) != std::string::npos;
    });
  };
  const bool had_every_change = has_mark(rewritten_mark) && !has_mark(partial_mark);
  for (Output& output : answer.outputs) {
    output.is_fully_rewritten = had_every_change && output.arena.empty();
  }
}

}  // namespace

Answer rewrite(const Request& request) {
  Answer answer{std::vector<Output>(request.inputs.size())};
  std::deque<File> files;
  std::deque<Edits> edits;
  for (std::size_t index = 0; index < request.inputs.size(); ++index) {
    File& file = files.emplace_back(File{read_file(request.inputs[index].path)});
    edits.emplace_back(file.text);
    Output& output = answer.outputs[index];
    output.failure = read_cuda(request.inputs[index], request.cuda_headers, file);
    output.was_rewritten_before = comments_at_top(file).find(rewritten_mark) != std::string::npos;
  }
  drop_shared_symbols(files);
  const CallGraph calls(files);
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (Step& step : files[index].steps) {
      if (step.is_in_every_step && !answer.outputs[index].was_rewritten_before) {
        transform(step, files[index], request, calls, answer.outputs[index]);
      }
    }
  }
  if (request.most_buffer_bytes > 0) {
    answer.reserved_blocks = {calls.most_cached_blocks(Space::device),
                              calls.most_cached_blocks(Space::managed)};
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    Output& output = answer.outputs[index];
    output.arena = arena_name(request.inputs[index].path, answer);
    if (!write_steps(files[index], request, answer, output, edits[index])) {
      output.arena.clear();
    }
    add_reports(files[index], output);
  }
  if (std::ranges::count(request.wanted, false) == 0) {
    mark_unchanged_model(files, answer, edits);
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    Output& output = answer.outputs[index];
    if (!output.was_rewritten_before) {
      join_lifecycles(files, index, answer, edits[index]);
    }
    output.text = edits[index].result();
    output.diff = edits[index].diff(request.inputs[index].path);
  }
  find_fully_rewritten(files, answer);
  return answer;
}

}  // namespace tactus::rewriting
