#include "apps/workflows/kernels/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/clang_helper.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_input.hpp"
#include "rtexec/kernels/access/summaries.hpp"

namespace tactus::workflows {
namespace {

std::int64_t whole_number_in(std::string_view text, std::string_view option) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) {
    fail("{}: '{}' is not a whole number", option, text);
  }
  return number;
}

std::vector<std::string> values_for(const summary::Kernel& kernel,
                                    const std::vector<std::string>& given) {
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

std::set<std::string> unknown_arguments(const summary::Kernel& kernel,
                                        const access::Launch& launch) {
  std::set<std::string> names;
  for (const summary::Node& node : kernel.nodes) {
    if (node.op == summary::Op::argument && launch.values.at(node.value).empty()) {
      names.insert(kernel.parameters.at(node.value).name);
    }
  }
  return names;
}

}  // namespace

LaunchQuery query_for(const summary::Kernel& kernel, const LaunchOptions& options) {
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
  return {launch, slice, unknown_arguments(kernel, launch)};
}

std::vector<summary::Kernel> analyze_file(const std::string& file, const std::string& build_options,
                                          const std::string& name) {
  need_helper();
  const Path path = file;
  const summary::Request request{.source = read_source(path),
                                 .options = build_options,
                                 .folder = std::filesystem::current_path(),
                                 .name = Path(".") / path};
  const summary::Program program = access::summary_of(request);
  if (!program.failure.empty()) {
    fail("{}: {}", file, program.failure);
  }
  std::vector<std::string> names;
  std::vector<summary::Kernel> chosen;
  for (const summary::Kernel& kernel : program.kernels) {
    names.push_back(kernel.name);
    if (name.empty() || name == kernel.name) {
      chosen.push_back(kernel);
    }
  }
  if (chosen.empty()) {
    fail("{} has no kernel{}", file,
         names.empty() ? "" : fmt::format(" '{}'; it has: {}", name, fmt::join(names, ", ")));
  }
  return chosen;
}

}  // namespace tactus::workflows
