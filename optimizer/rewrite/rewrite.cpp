#include "optimizer/rewrite/rewrite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/base/files.hpp"
#include "optimizer/rewrite/passes.hpp"
#include "optimizer/rewrite/reader.hpp"
#include "optimizer/rewrite/support_text.hpp"
#include "optimizer/rewrite/writer.hpp"

namespace tactus::rewriting {
namespace {

void transform(Step& step, const Request& request, Output& output) {
  if (request.wants(Change::hoist)) {
    hoist_buffers(step, request);
  }
  if (!step.obstacle.empty()) {
    step.report.changes.push_back(
        {step.report.line, "left",
         "its copies, launches and waits stay, because " + step.obstacle});
  } else {
    if (request.wants(Change::redundant)) {
      remove_redundant(step);
    }
    if (request.wants(Change::constants)) {
      upload_constants_once(step);
    }
    find_runs(step, request);
  }
  plan_arena(step, request, output.arena_bytes);
  std::ranges::stable_sort(step.report.changes, {}, &Remark::line);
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
      return step.report.name.starts_with(lifecycle.model);
    });
  });
}

/// The generator's own functions take and give back every file's arena.
void join_lifecycles(const std::deque<File>& files, std::size_t own, Answer& answer, Edits& edits) {
  std::string declarations;
  for (const Lifecycle& lifecycle : files[own].lifecycles) {
    for (const Output& other : answer.outputs) {
      if (other.arena.empty() || !is_of_a_step(lifecycle, files)) {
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

}  // namespace

Answer rewrite(const Request& request) {
  Answer answer;
  std::deque<File> files;
  std::deque<Edits> edits;
  for (const Input& input : request.inputs) {
    File& file = files.emplace_back(File{read_file(input.path)});
    if (std::string failure = read_cuda(input, file); !failure.empty()) {
      return {std::move(failure)};
    }
    Output& output = answer.outputs.emplace_back();
    edits.emplace_back(file.text);
    output.was_rewritten_before =
        file.text.substr(0, file.start).find(rewritten_mark) != std::string::npos;
    if (!output.was_rewritten_before) {
      std::ranges::for_each(file.steps, [&](Step& step) { transform(step, request, output); });
      output.arena = arena_name(input.path, answer);
      output.arena = write_steps(file, output, edits.back()) ? output.arena : "";
    }
    for (const Step& step : file.steps) {
      output.steps.push_back(step.report);
    }
  }
  for (std::size_t index = 0; index < files.size(); ++index) {
    Output& output = answer.outputs[index];
    if (!output.was_rewritten_before) {
      join_lifecycles(files, index, answer, edits[index]);
    }
    output.text = edits[index].result();
    output.diff = edits[index].diff(request.inputs[index].path);
  }
  return answer;
}

}  // namespace tactus::rewriting
