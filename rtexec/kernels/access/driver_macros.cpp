#include "rtexec/kernels/access/driver_macros.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/device/build_options.hpp"

namespace tactus::access {
namespace {

/// Without the user's own macros and files, so that one answer serves all of a library's builds.
std::string compiler_options(const std::string& options) {
  std::string kept;
  bool is_included_file = false;
  for (const device::BuildOption& option : device::split_options(options)) {
    if (option.flag.empty() && !is_included_file && option.value != "-include") {
      kept.append(option.value).push_back(' ');
    }
    is_included_file = option.value == "-include";
  }
  return kept;
}

/// It writes a line for each name, which is empty, or a plus sign and the macro's text. The
/// text stands outside the kernel, because Rusticl 22 crashes on a private array of characters.
std::string probe_source(const std::vector<std::string>& names) {
  std::string source = R"(
#define tactus_quote(x) #x
#define tactus_text(x) tactus_quote(x)
__constant char tactus_lines[] = ""
)";
  for (const std::string& name : names) {
    source.append("#ifdef ").append(name).append("\n\"+\" tactus_text(").append(name);
    source += ")\n#endif\n\"\\n\"\n";
  }
  source += ";\n__kernel void tactus_macros(__global char* tactus_out) {\n";
  source += "  for (uint i = 0; i < sizeof(tactus_lines) && i < ";
  source +=
      std::to_string(MacroProbe::buffer_bytes) + "u; ++i) tactus_out[i] = tactus_lines[i];\n}\n";
  return source;
}

std::vector<summary::Macro> read_answers(const std::vector<std::string>& names,
                                         std::string_view lines) {
  lines = lines.substr(0, lines.find('\0'));
  if (std::ranges::count(lines, '\n') != std::ssize(names)) {
    throw std::runtime_error("its answer is incomplete");
  }
  std::vector<summary::Macro> macros;
  for (const std::string& name : names) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    macros.push_back({name, !line.empty(), std::string(line.substr(line.empty() ? 0 : 1))});
    lines.remove_prefix(line.size() + 1);
  }
  return macros;
}

}  // namespace

summary::Program DriverMacros::summary_of(summary::Request request, const Summarise& summarise,
                                          const RunProbe& run) {
  const std::string options = compiler_options(request.options);
  std::map<std::string, summary::Macro>& known = known_[options];
  request.has_driver = true;
  // An answer may uncover a branch with more tests. Each round answers a name, so they come to an
  // end.
  for (;;) {
    summary::Program program = summarise(request);
    if (program.unasked_macros.empty()) {
      return program;
    }
    std::vector<std::string> names = program.unasked_macros;
    std::erase_if(names, [&](const std::string& name) { return known.contains(name); });
    try {
      if (!names.empty()) {
        for (const summary::Macro& macro :
             read_answers(names, run({probe_source(names), options}))) {
          known[macro.name] = macro;
        }
      }
    } catch (const std::runtime_error& error) {
      const std::string_view cause = error.what();
      return {.failure =
                  "the driver cannot be asked about " + names.front() +
                  ", which its source tests: " + std::string(cause.substr(0, cause.find('\n')))};
    }
    for (const std::string& name : program.unasked_macros) {
      request.driver_macros.push_back(known.at(name));
    }
  }
}

}  // namespace tactus::access
