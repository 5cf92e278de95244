#pragma once

#include "memtrace/analyze/symbolizer.hpp"

namespace tactus::memtrace {

/// The allocations made from one place in the program.
struct CallSite {
  /// The innermost frames of the program's own code; of a library's if none has lines.
  std::vector<Frame> frames;
  std::uint64_t allocations = 0;
  std::uint64_t total_bytes = 0;
  std::uint64_t leaked_allocations = 0;
  std::uint64_t leaked_bytes = 0;
  /// How often each kernel or API call used them.
  std::map<std::string, std::uint64_t> commands;
};

/// Ordered by total bytes, the largest first.
std::vector<CallSite> find_call_sites(const trace::Trace& trace, const Symbolizer& symbols);

/// "function at file:line", with the module and offset in place of what is unknown.
std::string describe(const Frame& frame);

}  // namespace tactus::memtrace
