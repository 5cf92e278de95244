#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "apps/cli/graph/commands.hpp"
#include "core/base/clang_helper.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_input.hpp"
#include "core/base/units.hpp"
#include "rtexec/graphs/extraction/dot.hpp"
#include "rtexec/graphs/extraction/from_commands.hpp"
#include "rtexec/graphs/extraction/from_trace.hpp"
#include "rtexec/graphs/extraction/kernel_effects.hpp"
#include "rtexec/graphs/schedulers/gantt.hpp"
#include "rtexec/graphs/schedulers/topology.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/techniques/scheduled/pipeline.hpp"

namespace tactus::cli {
namespace {

bool is_source(const Path& path) {
  constexpr std::array endings{".c", ".cc", ".cpp", ".cxx", ".C", ".c++"};
  return std::ranges::count(endings, path.extension().string()) > 0;
}

host::Program commands_in_source(const GraphOptions& options) {
  // For the usual message if it cannot be read.
  read_source(options.input);
  host::Request request{options.input};
  for (const std::string& folder : options.includes) {
    request.options.push_back("-I" + folder);
  }
  for (const std::string& macro : options.defines) {
    request.options.push_back("-D" + macro);
  }
  host::Program program = host::decode_program(run_helper("host", host::encode(request)));
  if (!program.failure.empty()) {
    fail("{}: {}", options.input, program.failure);
  }
  return program;
}

graph::Extraction extraction_for(const GraphOptions& options) {
  graph::Extraction extraction{.keeps_host_order = options.host_order};
  extraction.processors = options.processors.value_or(extraction.processors);
  for (const std::string& cost : options.costs) {
    const std::size_t sign = cost.find('=');
    if (sign == std::string::npos) {
      fail("--cost {}: write NAME=TIME, such as blur=250us", cost);
    }
    extraction.kernel_times[cost.substr(0, sign)] = parse_duration(cost.substr(sign + 1));
  }
  if (!options.bandwidth.empty()) {
    extraction.bytes_a_second = static_cast<double>(parse_size(options.bandwidth));
  }
  if (extraction.bytes_a_second == 0) {
    fail("--bandwidth must be above 0");
  }
  return extraction;
}

TaskGraph graph_of_program(const GraphOptions& options) {
  if (!options.devices.empty()) {
    fail("--devices is for a loop's spec, whose kernels can be measured");
  }
  if (!is_source(options.input) && !(options.includes.empty() && options.defines.empty())) {
    fail("-I and -D are for a C or C++ program");
  }
  const graph::Extraction extraction = extraction_for(options);
  std::vector<host::Source> given;
  given.reserve(options.kernels.size());
  for (const std::string& file : options.kernels) {
    given.push_back({read_source(file)});
  }
  host::Program program = is_source(options.input) ? commands_in_source(options)
                                                   : graph::commands_in_trace(options.input);
  graph::apply_kernel_effects(program, given);
  return graph::graph_of(program, extraction);
}

TaskGraph graph_of_loop(const GraphOptions& options) {
  if (options.processors || options.host_order || !options.costs.empty() ||
      !options.kernels.empty() || !options.includes.empty() || !options.defines.empty()) {
    fail("a loop's spec gives its kernels and has them measured, so it takes only --devices");
  }
  LoopDescription loop =
      rtexec::read_loop_spec(rtexec::open_spec(options.input), options.input).loop;
  loop.devices = options.devices.empty() ? loop.devices : options.devices;
  loop.technique = Technique::scheduled;
  loop.shares.clear();
  rtexec::check_description(loop);
  return rtexec::measure_pipeline(loop, rtexec::open_devices(loop)).graph;
}

}  // namespace

ExitStatus graph_command(const GraphOptions& options, const Output& output) {
  constexpr std::size_t most_shown = 12;
  std::vector<std::string> others = options.kernels;
  others.insert(others.end(), {options.input, output.json});
  check_output("-o", options.graph, others);
  others.push_back(options.graph);
  check_output("--dot", options.dot, others);
  const TaskGraph graph =
      rtexec::is_named_as_spec(options.input) ? graph_of_loop(options) : graph_of_program(options);
  for (const std::string& note : graph.notes) {
    tell(note);
  }
  if (graph.tasks.empty()) {
    fail("{} shows no command for a device", options.input);
  }
  const schedule::CriticalPath path = schedule::critical_path(graph);
  std::vector<std::string> names;
  names.reserve(path.tasks.size());
  for (const std::size_t task : path.tasks) {
    names.push_back(graph.tasks[task].id);
  }
  const double parallelism = path.length > 0 ? path.work / path.length : 1;
  Json document = to_json(graph);
  document["critical_path"] = names;
  document["critical_path_length"] = path.length;
  document["work"] = path.work;
  document["parallelism"] = parallelism;
  for (const std::string& file : {options.graph, options.dot}) {
    if (!file.empty()) {
      file == options.dot || file.ends_with(".dot")
          ? write_file(file, graph::to_dot(graph, path.tasks))
          : write_json(file, document);
    }
  }
  output.save(document);
  if (names.size() > most_shown) {
    names.resize(most_shown);
    names.emplace_back("...");
  }
  output.print(fmt::format(
      "{} and {}\nCritical path: {} of {}: {}\nParallelism: {:.2f}\n",
      format_count(graph.tasks.size(), "task"), format_count(graph.edges.size(), "edge"),
      schedule::format_cost(graph, path.length), schedule::format_cost(graph, path.work),
      fmt::join(names, " -> "), parallelism));
  return {};
}

}  // namespace tactus::cli
