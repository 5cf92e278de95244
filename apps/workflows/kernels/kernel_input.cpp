#include "apps/workflows/kernels/kernel_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/fail.hpp"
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
using Numbers = std::map<std::string, Number>;

Numbers read_numbers(const KernelInput& input, const summary::Kernel& kernel) {
  Numbers numbers;
  for (const std::string& pair : input.arguments) {
    const std::string name = pair.substr(0, pair.find('='));
    const std::string text = pair.substr(std::min(pair.size(), name.size() + 1));
    const auto parameter = std::ranges::find(kernel.parameters, name, &summary::Parameter::name);
    char* end = nullptr;
    const Number number = std::strtold(text.c_str(), &end);
    const bool is_count = number >= 1 && number < 1e15;
    if (text.empty() || *end != '\0' || parameter == kernel.parameters.end() ||
        (parameter->kind != ParameterKind::value && !is_count)) {
      fail("--arg {}: write NAME=NUMBER, for a parameter of '{}'", pair, kernel.name);
    }
    numbers[name] = number;
  }
  return numbers;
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
                             const access::Footprint& footprint, const Numbers& numbers) {
  constexpr std::uint64_t beyond_any_buffer = std::uint64_t{1} << 32;
  const std::string_view name = parameter.type;
  const ElementType type =
      rtexec::type_named(name.substr(0, name.find_last_not_of("0123456789* ") + 1))
          .value_or(ElementType::uint8);
  access::ByteRanges touched({0, 1});
  touched.add(footprint.reads);
  touched.add(footprint.writes);
  const std::uint64_t end = std::prev(touched.end())->end;
  const auto given = numbers.find(parameter.name);
  if (given == numbers.end() && end >= beyond_any_buffer) {
    fail(
        "the size of '{0}' does not follow from the launch; give its elements with --arg {0}=COUNT",
        parameter.name);
  }
  const std::size_t needed = end < beyond_any_buffer ? (end - 1) / rtexec::size_of(type) + 1 : 1;
  return {
      parameter.name,
      Role::state,
      given == numbers.end() ? needed : std::max(needed, static_cast<std::size_t>(given->second)),
      type,
      {type >= ElementType::float32 ? 1.0L : 0.0L}};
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
  const Numbers numbers = read_numbers(input, found);
  KernelDescription& kernel =
      loop.kernels.emplace_back(KernelDescription{found.name, input.global, {}, input.local});
  rtexec::check_description(loop);
  for (const summary::Parameter& parameter : found.parameters) {
    if (parameter.kind == ParameterKind::other || found.is_tied) {
      fail("kernel '{}' cannot be measured, because {}", found.name, found.obstacle);
    }
    if (parameter.kind == ParameterKind::buffer) {
      kernel.arguments.emplace_back(BufferArgument{parameter.name});
    } else if (!numbers.contains(parameter.name)) {
      fail("kernel '{}' needs --arg {}=NUMBER", found.name, parameter.name);
    } else if (parameter.kind == ParameterKind::value) {
      kernel.arguments.emplace_back(ValueArgument{numbers.at(parameter.name)});
    } else {
      kernel.arguments.emplace_back(
          LocalArgument{static_cast<std::size_t>(numbers.at(parameter.name))});
    }
  }
  if (found.knows_groups && kernel.local.empty()) {
    fail("kernel '{}' depends on its work-groups, so it needs --local", found.name);
  }
  const access::Launch launch = rtexec::launch_of(kernel, rtexec::with_group_size(kernel, 1));
  const auto footprints = access::footprints(found, launch, {0, 0, launch.groups(0)});
  for (std::size_t place = 0; place < found.parameters.size(); ++place) {
    if (found.parameters[place].kind == ParameterKind::buffer) {
      loop.buffers.push_back(buffer_for(found.parameters[place], footprints[place], numbers));
    }
  }
  return loop;
}

}  // namespace

ChosenKernels read_kernels(const KernelInput& input) {
  const bool is_spec = rtexec::is_named_as_spec(input.file);
  if (is_spec && !input.global.empty()) {
    fail("--global is for a file of OpenCL C; a spec has its own sizes");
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
  return chosen;
}

}  // namespace tactus::workflows
