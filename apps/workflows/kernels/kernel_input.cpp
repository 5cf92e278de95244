#include "apps/workflows/kernels/kernel_input.hpp"

#include <algorithm>
#include <map>

#include "apps/workflows/kernels/argument_text.hpp"
#include "apps/workflows/kernels/traced_kernels.hpp"
#include "core/base/fail.hpp"
#include "core/base/format.hpp"
#include "core/base/text_input.hpp"
#include "core/device/included_files.hpp"
#include "rtexec/graphs/extraction/graph_builder.hpp"
#include "rtexec/kernels/access/summaries.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/step/work/users_work.hpp"

namespace tactus::workflows {
namespace {

using summary::ParameterKind;

/// What --arg has given, by parameter.
struct Given {
  /// Of a buffer's elements, or of bytes of local memory.
  std::map<std::string, std::size_t> counts;
  std::map<std::string, ValueArgument> values;
};

Given read_given(const KernelInput& input, const summary::Kernel& kernel) {
  Given given;
  for (const std::string& pair : input.arguments) {
    const std::string name = pair.substr(0, pair.find('='));
    const std::string text = pair.substr(std::min(pair.size(), name.size() + 1));
    const auto parameter = std::ranges::find(kernel.parameters, name, &summary::Parameter::name);
    const bool is_known = parameter != kernel.parameters.end() && !text.empty();
    char* end = nullptr;
    const Number number = std::strtold(text.c_str(), &end);
    if (is_known && parameter->kind == ParameterKind::value) {
      given.values[name].value_bytes = value_from_text(*parameter, text);
    } else if (is_known && *end == '\0' && number >= 1 && number < 1e15) {
      given.counts[name] = static_cast<std::size_t>(number);
    } else {
      fail("--arg {}: write NAME=NUMBER, for a parameter of '{}'", pair, kernel.name);
    }
  }
  return given;
}

/// Without its count. A structure is taken as bytes.
BufferDescription filled_buffer(std::string name, const summary::Parameter& parameter) {
  const ElementType type = rtexec::type_named(parameter.element_type).value_or(ElementType::uint8);
  return {std::move(name), Role::state, 0, type, {rtexec::is_real(type) ? 1.0L : 0.0L}};
}

const summary::Kernel& find_kernel(const summary::Program& program, const KernelInput& input) {
  if (!program.failure.empty()) {
    fail("{}: {}", input.file, program.failure);
  }
  std::vector<std::string> names;
  for (const summary::Kernel& kernel : program.kernels) {
    if (kernel.name == input.kernel || (input.kernel.empty() && program.kernels.size() == 1)) {
      return kernel;
    }
    names.push_back(kernel.name);
  }
  fail("choose one of the kernels of {} with --kernel: {}", input.file, fmt::join(names, ", "));
}

BufferDescription buffer_for(const summary::Parameter& parameter,
                             const access::Footprint& footprint, const Given& arguments) {
  constexpr std::uint64_t beyond_any_buffer = std::uint64_t{1} << 32;
  BufferDescription buffer = filled_buffer(parameter.name, parameter);
  access::ByteRanges touched({0, 1});
  touched.add(footprint.reads);
  touched.add(footprint.writes);
  const std::uint64_t end = std::prev(touched.end())->end;
  const auto given = arguments.counts.find(parameter.name);
  if (given == arguments.counts.end() && end >= beyond_any_buffer) {
    fail(
        "the size of '{0}' does not follow from the launch; give its elements with --arg {0}=COUNT",
        parameter.name);
  }
  const std::size_t needed =
      end < beyond_any_buffer ? (end - 1) / rtexec::size_of(buffer.type) + 1 : 1;
  buffer.count = given == arguments.counts.end() ? needed : std::max(needed, given->second);
  return buffer;
}

LoopDescription loop_around_source(const KernelInput& input) {
  LoopDescription loop{.source = device::with_includes_beside(read_source(input.file), input.file),
                       .build_options = input.build_options};
  if (input.global.empty()) {
    fail("give the size of the launch with --global, or describe it in a loop's spec");
  }
  const summary::Program program = access::summary_of(
      {.source = loop.source, .options = loop.build_options, .name = Path(".") / input.file});
  const summary::Kernel& found = find_kernel(program, input);
  const Given given = read_given(input, found);
  KernelDescription& kernel =
      loop.kernels.emplace_back(KernelDescription{found.name, input.global, {}, input.local});
  rtexec::check_description(loop);
  for (const summary::Parameter& parameter : found.parameters) {
    if (parameter.kind == ParameterKind::other || found.is_tied) {
      fail("kernel '{}' cannot be measured, because {}", found.name, found.obstacle);
    }
    if (parameter.kind == ParameterKind::buffer) {
      kernel.arguments.emplace_back(BufferArgument{parameter.name});
    } else if (given.values.contains(parameter.name)) {
      kernel.arguments.emplace_back(given.values.at(parameter.name));
    } else if (given.counts.contains(parameter.name)) {
      kernel.arguments.emplace_back(LocalArgument{given.counts.at(parameter.name)});
    } else {
      fail("kernel '{}' needs --arg {}=NUMBER", found.name, parameter.name);
    }
  }
  if (found.knows_groups && kernel.local.empty()) {
    fail("kernel '{}' depends on its work-groups, so it needs --local", found.name);
  }
  const access::Launch launch = rtexec::launch_of(kernel, rtexec::with_group_size(kernel, 1));
  const auto footprints = access::footprints(found, launch, {0, 0, launch.groups(0)});
  for (std::size_t place = 0; place < found.parameters.size(); ++place) {
    if (found.parameters[place].kind == ParameterKind::buffer) {
      loop.buffers.push_back(buffer_for(found.parameters[place], footprints[place], given));
    }
  }
  return loop;
}

/// Empty if it can be measured.
std::string obstacle_to_measuring(const TracedKernel& kernel) {
  const trace::LaunchRecord& launch = kernel.launch.record;
  if (kernel.summary.is_tied) {
    return kernel.summary.obstacle;
  }
  if (std::ranges::max(launch.offset) > 0) {
    return "it is launched with an offset";
  }
  if (kernel.summary.knows_groups && launch.local[0] == 0) {
    return "it depends on its work-groups, whose size the driver chose";
  }
  for (std::size_t place = 0; place < kernel.launch.arguments.size(); ++place) {
    const summary::Parameter& parameter = kernel.summary.parameters[place];
    if (parameter.kind == ParameterKind::buffer &&
        kernel.launch.arguments[place].record.allocation == 0) {
      return fmt::format("it is given no buffer for '{}'", parameter.name);
    }
  }
  return "";
}

/// Kernels that shared an allocation share a buffer, if they take it as one type.
Argument traced_argument(const summary::Parameter& parameter,
                         const trace::Launch::Argument& argument, LoopDescription& loop) {
  if (parameter.kind == ParameterKind::value) {
    const auto bytes = std::as_bytes(std::span(argument.value));
    return ValueArgument{.value_bytes = {bytes.begin(), bytes.end()}};
  }
  if (parameter.kind == ParameterKind::local_memory) {
    return LocalArgument{argument.record.bytes};
  }
  BufferDescription buffer = filled_buffer("", parameter);
  buffer.name =
      fmt::format("{}_{}", rtexec::kernel_name_of(buffer.type), argument.record.allocation);
  buffer.count = (argument.record.bytes - 1) / rtexec::size_of(buffer.type) + 1;
  const auto known = std::ranges::find(loop.buffers, buffer.name, &BufferDescription::name);
  if (known == loop.buffers.end()) {
    loop.buffers.push_back(buffer);
  } else {
    known->count = std::max(known->count, buffer.count);
  }
  return BufferArgument{buffer.name};
}

std::vector<ChosenKernels> kernels_in_trace(const KernelInput& input, const Progress& progress) {
  std::vector<ChosenKernels> programs;
  for (const TracedKernel& traced :
       traced_kernels(input.file, input.kernel, input.build_options, progress)) {
    if (const std::string obstacle = obstacle_to_measuring(traced); !obstacle.empty()) {
      progress.notify(
          fmt::format("kernel '{}' cannot be measured, because {}", traced.id, obstacle));
      continue;
    }
    if (programs.empty() || programs.back().loop.source != traced.source ||
        programs.back().loop.build_options != traced.build_options) {
      programs.push_back({{.source = traced.source, .build_options = traced.build_options}});
    }
    auto& [loop, places, ids] = programs.back();
    const trace::LaunchRecord& launch = traced.launch.record;
    KernelDescription kernel{traced.summary.name};
    std::copy_n(launch.global.begin(), launch.dimensions, std::back_inserter(kernel.global));
    std::copy_n(launch.local.begin(), launch.local[0] != 0 ? launch.dimensions : 0,
                std::back_inserter(kernel.local));
    for (std::size_t place = 0; place < traced.launch.arguments.size(); ++place) {
      kernel.arguments.push_back(
          traced_argument(traced.summary.parameters[place], traced.launch.arguments[place], loop));
    }
    places.push_back(loop.kernels.size());
    ids.push_back(traced.id);
    loop.kernels.push_back(std::move(kernel));
    loop.devices = input.device.empty() ? loop.devices : std::vector{input.device};
    rtexec::check_description(loop);
  }
  if (programs.empty()) {
    fail("no kernel of {} is left", input.file);
  }
  return programs;
}

}  // namespace

std::vector<ChosenKernels> read_kernels(const KernelInput& input, const Progress& progress) {
  const bool is_spec = rtexec::is_named_as_spec(input.file);
  const bool is_traced = is_trace(input.file);
  if ((is_spec || is_traced) && !input.global.empty()) {
    fail("--global is for a file of OpenCL C; a {} has its own sizes", is_spec ? "spec" : "trace");
  }
  if (is_traced) {
    return kernels_in_trace(input, progress);
  }
  if (is_spec && !input.build_options.empty()) {
    fail("--options is for a file of OpenCL C or a trace; a spec has its own");
  }
  ChosenKernels chosen{is_spec
                           ? rtexec::read_loop_spec(rtexec::open_spec(input.file), input.file).loop
                           : loop_around_source(input)};
  LoopDescription& loop = chosen.loop;
  rtexec::check_description(loop);
  rtexec::check_is_source_alone(loop, "analysing a kernel");
  loop.devices = {input.device.empty() ? loop.devices.front() : input.device};
  graph::GraphBuilder names;
  for (std::size_t kernel = 0; kernel < loop.kernels.size(); ++kernel) {
    chosen.ids.push_back(names.add_task(loop.kernels[kernel].name).id);
    if (input.kernel.empty() || input.kernel == chosen.ids.back()) {
      chosen.kernels.push_back(kernel);
    }
  }
  if (chosen.kernels.empty()) {
    fail("{} has no kernel '{}'; it has: {}", input.file, input.kernel,
         fmt::join(chosen.ids, ", "));
  }
  return {chosen};
}

}  // namespace tactus::workflows
