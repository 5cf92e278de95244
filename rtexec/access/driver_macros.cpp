#include "rtexec/access/driver_macros.hpp"

#include <algorithm>
#include <stdexcept>

namespace tactus::access {
namespace {

/// Split at spaces outside quotes, which stay in the words.
std::vector<std::string> words_of(const std::string& options) {
  std::vector<std::string> words(1);
  char open_quote = 0;
  for (const char letter : options) {
    if (letter == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (letter == '"' || letter == '\'')) {
      open_quote = letter;
    }
    if (open_quote != 0 || static_cast<unsigned char>(letter) > ' ') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

/// Without the user's own macros and files, so that one answer serves all of a library's builds.
std::string compiler_options(const std::string& options) {
  std::string kept;
  bool is_value = false;
  for (const std::string& word : words_of(options)) {
    const bool is_users = word.starts_with("-D") || word.starts_with("-U") ||
                          word.starts_with("-I") || word == "-include";
    if (!is_value && !is_users && !word.empty()) {
      kept += word + ' ';
    }
    is_value = !is_value && is_users && (word.size() == 2 || word == "-include");
  }
  return kept;
}

/// It writes a line for each name, which is empty, or a plus sign and the macro's text.
std::string probe_source(const std::vector<std::string>& names) {
  std::string source = R"(
#define tactus_quote(x) #x
#define tactus_text(x) tactus_quote(x)
__kernel void tactus_macros(__global char* tactus_out) {
  const char tactus_lines[] = ""
)";
  for (const std::string& name : names) {
    source.append("#ifdef ").append(name).append("\n\"+\" tactus_text(").append(name);
    source += ")\n#endif\n\"\\n\"\n";
  }
  source += ";\n  for (uint i = 0; i < sizeof(tactus_lines) && i < ";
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
