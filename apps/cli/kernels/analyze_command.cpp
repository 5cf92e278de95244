#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <set>

#include "apps/cli/kernels/commands.hpp"
#include "core/base/clang_helper.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_input.hpp"
#include "core/base/text_table.hpp"
#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/kernels/access/summaries.hpp"
#include "rtexec/kernels/access/summary_text.hpp"

namespace tactus::cli {
namespace {

using summary::Kernel;

/// The work-groups that the user asks about.
struct Question {
  access::Launch launch;
  access::Slice slice;
};

std::int64_t whole_number_in(std::string_view text, std::string_view option) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) {
    fail("{}: '{}' is not a whole number", option, text);
  }
  return number;
}

std::vector<std::string> values_for(const Kernel& kernel, const std::vector<std::string>& given) {
  std::vector<std::string> values(kernel.parameters.size());
  for (const std::string& pair : given) {
    const std::size_t sign = pair.find('=');
    const auto found =
        std::ranges::find(kernel.parameters, pair.substr(0, sign), &summary::Parameter::name);
    if (sign == std::string::npos || found == kernel.parameters.end() ||
        found->kind != summary::ParameterKind::value) {
      fail("--arg {}: write NAME=NUMBER, for a scalar parameter of '{}'", pair, kernel.name);
    }
    const std::int64_t number = whole_number_in(std::string_view(pair).substr(sign + 1), "--arg");
    values[found - kernel.parameters.begin()].assign(reinterpret_cast<const char*>(&number),
                                                     sizeof number);
  }
  return values;
}

Question question_for(const Kernel& kernel, const AnalyzeOptions& options) {
  if (options.global.size() > 3 ||
      (!options.local.empty() && options.local.size() != options.global.size())) {
    fail("--global takes one to three sizes, and --local as many");
  }
  access::Launch launch{.dimensions = static_cast<unsigned>(options.global.size()),
                        .values = values_for(kernel, options.arguments)};
  for (unsigned axis = 0; axis < launch.dimensions; ++axis) {
    launch.global.at(axis) = options.global[axis];
    launch.local.at(axis) = options.local.empty() ? 1 : options.local[axis];
    if (launch.global.at(axis) % launch.local.at(axis) != 0) {
      fail("the local size {} does not divide the global size {}", launch.local.at(axis),
           launch.global.at(axis));
    }
  }
  const unsigned axis = launch.dimensions - 1;
  access::Slice slice{axis, 0, launch.groups(axis)};
  if (!options.groups.empty()) {
    const std::string_view text = options.groups;
    const std::size_t dash = text.find('-');
    slice.first = whole_number_in(text.substr(0, dash), "--groups");
    slice.end =
        whole_number_in(text.substr(dash == std::string_view::npos ? 0 : dash + 1), "--groups") + 1;
    if (slice.first >= slice.end || slice.end > launch.groups(axis)) {
      fail("--groups {}: the last dimension has groups 0 to {}", text, launch.groups(axis) - 1);
    }
  }
  return {launch, slice};
}

/// Adds what a buffer has of one direction to both outputs.
void describe(const Kernel& kernel, unsigned place, bool writes, const access::Footprint* footprint,
              TextTable& table, Json& entry) {
  constexpr std::size_t most_lines = 8;
  constexpr std::uint64_t beyond_any_buffer = std::uint64_t{1} << 62;
  const std::string verb = writes ? "writes" : "reads";
  const std::vector<std::string> lines = access::describe_accesses(kernel, place, writes);
  entry[verb] = lines;
  for (std::size_t index = 0; index < std::min(lines.size(), most_lines + 1); ++index) {
    table.add(
        {index == 0 ? kernel.parameters[place].name : "", index == 0 ? verb : "",
         index < most_lines ? lines[index] : fmt::format("and {} more", lines.size() - index)});
  }
  if (footprint == nullptr) {
    return;
  }
  Json& ranges = entry[writes ? "written_bytes" : "read_bytes"] = Json::array();
  std::vector<std::string> texts;
  for (const access::ByteRange& range : writes ? footprint->writes : footprint->reads) {
    const bool is_open = range.end > beyond_any_buffer;
    ranges.push_back({range.first, is_open ? Json() : Json(range.end)});
    texts.push_back(
        fmt::format("{} to {}", range.first, is_open ? "the end" : std::to_string(range.end - 1)));
  }
  if (!lines.empty()) {
    table.add(
        {"", "", texts.empty() ? "= nothing" : fmt::format("= bytes {}", fmt::join(texts, ", "))});
  }
}

Json report_on(const Kernel& kernel, const AnalyzeOptions& options, const Output& output) {
  Json result{{"name", kernel.name},
              {"splittable", kernel.obstacle.empty()},
              {"reason", kernel.obstacle.empty() ? Json() : Json(kernel.obstacle)},
              {"buffers", Json::array()}};
  std::vector<access::Footprint> footprints;
  if (!options.global.empty()) {
    const Question question = question_for(kernel, options);
    std::set<std::string> missing;
    for (const summary::Node& node : kernel.nodes) {
      if (node.op == summary::Op::argument && question.launch.values.at(node.value).empty()) {
        missing.insert(kernel.parameters.at(node.value).name);
      }
    }
    if (!missing.empty()) {
      tell(fmt::format("without --arg, these may have any value: {}", fmt::join(missing, ", ")));
    }
    footprints = access::footprints(kernel, question.launch, question.slice);
    result["operations"] = access::count_operations(kernel, question.launch);
  }
  TextTable table;
  // The accesses of a tied kernel may not all be known, and a part of them would mislead.
  for (unsigned place = 0; place < kernel.parameters.size() && !kernel.is_tied; ++place) {
    if (kernel.parameters[place].kind != summary::ParameterKind::buffer) {
      continue;
    }
    Json entry{{"name", kernel.parameters[place].name}, {"type", kernel.parameters[place].type}};
    for (const bool writes : {false, true}) {
      describe(kernel, place, writes, footprints.empty() ? nullptr : &footprints[place], table,
               entry);
    }
    constexpr std::array modes{"none", "read", "write", "read_write"};
    entry["access"] =
        modes.at((entry["reads"].empty() ? 0 : 1) + (entry["writes"].empty() ? 0 : 2));
    if (entry["access"] == "none") {
      table.add({kernel.parameters[place].name, "unused"});
    }
    result["buffers"].push_back(entry);
  }
  output.print(fmt::format(
      "{}: {}\n{}", kernel.name,
      kernel.obstacle.empty() ? "can be split" : "runs whole, because " + kernel.obstacle,
      table.render()));
  return result;
}

}  // namespace

ExitStatus analyze_command(const AnalyzeOptions& options, const Output& output) {
  need_helper();
  const Path path = options.source;
  const summary::Request request{.source = read_source(path),
                                 .options = options.build_options,
                                 .folder = std::filesystem::current_path(),
                                 .name = Path(".") / path};
  const summary::Program program = access::summary_of(request);
  if (!program.failure.empty()) {
    fail("{}: {}", options.source, program.failure);
  }
  std::vector<std::string> names;
  Json document = new_document("analysis", 1);
  for (const Kernel& kernel : program.kernels) {
    names.push_back(kernel.name);
    if (options.kernel.empty() || options.kernel == kernel.name) {
      document["kernels"].push_back(report_on(kernel, options, output));
    }
  }
  if (!document.contains("kernels")) {
    fail("{} has no kernel{}", options.source,
         names.empty() ? ""
                       : fmt::format(" '{}'; it has: {}", options.kernel, fmt::join(names, ", ")));
  }
  output.save(document);
  return {};
}

}  // namespace tactus::cli
