#pragma once

// The analysis compiles with Clang, whose macros are not a driver's. So the driver's own compiler
// is asked about each name that a source tests.

#include <functional>
#include <map>

#include "core/formats/kernel_summary.hpp"

namespace tactus::access {

/// Source whose one kernel, run as one work-item, writes text to its one buffer.
struct MacroProbe {
  static constexpr const char* kernel = "tactus_macros";
  static constexpr std::size_t buffer_bytes = 16384;

  std::string source;
  std::string options;
};

/// What one driver has answered so far.
class DriverMacros {
 public:
  using Summarise = std::function<summary::Program(const summary::Request&)>;
  /// Gives the buffer's bytes, or throws.
  using RunProbe = std::function<std::string(const MacroProbe&)>;

  /// The summary of the source as this driver preprocesses it. If the driver does not answer, that
  /// is the summary's `failure`.
  summary::Program summary_of(summary::Request request, const Summarise& summarise,
                              const RunProbe& run);

 private:
  /// By the options that may bear on them, and by name.
  std::map<std::string, std::map<std::string, summary::Macro>> known_;
};

}  // namespace tactus::access
