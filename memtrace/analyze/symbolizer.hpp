#pragma once

#include <map>
#include <set>

#include "core/formats/trace_reader.hpp"
#include "memtrace/analyze/lines.hpp"

namespace tactus::memtrace {

struct Frame {
  std::string module;
  std::uint64_t address = 0;
  SourceLine source;
  /// Python's frames have no module or address.
  bool is_script = false;
};

/// Turns a trace's stacks into functions, files and lines. It reads each module once.
class Symbolizer {
 public:
  explicit Symbolizer(const trace::Trace& trace);

  /// Innermost first, without the OpenCL loader's frames.
  std::vector<Frame> frames(const trace::Process& process, std::uint32_t stack) const;

  /// How to show the name of one of the trace's kernels or calls: short, and unlike the others.
  std::string command_name(const std::string& text) const;

  /// Modules that are gone, or were rebuilt after the trace. Their frames stay bare addresses.
  const std::set<std::string>& changed_modules() const {
    return changed_modules_;
  }

 private:
  /// Path and build id.
  using ModuleKey = std::pair<std::string, std::string>;

  std::map<ModuleKey, std::map<std::uint64_t, InlineChain>> chains_;
  std::set<std::string> changed_modules_;
  /// By mangled name.
  std::map<std::string, std::string> kernel_names_;
};

}  // namespace tactus::memtrace
