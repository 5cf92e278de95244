#pragma once

#include "memtrace/analyze/frames.hpp"

namespace tactus::memtrace {

/// The allocations made from one place in the program.
struct CallSite {
  /// The innermost frames of the program's own code; of a library's if none has lines.
  std::vector<Frame> frames;
  /// The library function that the first of them called, such as `cv::Sobel`. It may be empty.
  std::string library_call;
  std::uint64_t allocations = 0;
  std::uint64_t total_bytes = 0;
  /// The most that one process had live from here at once.
  std::uint64_t peak_bytes = 0;
  /// How often each kernel or API call used them.
  std::map<std::string, std::uint64_t> commands;
};

struct CallSites {
  /// Ordered by total bytes, the largest first.
  std::vector<CallSite> sites;
  /// For each process and each of its stacks that has allocated, the place of its site.
  std::vector<std::vector<std::size_t>> of_stack;
};

/// With its frames and library call alone.
CallSite site_at(const trace::Process& process, std::uint32_t stack, const Symbolizer& symbols);

CallSites find_call_sites(const trace::Trace& trace, const Symbolizer& symbols);

/// Its innermost frame, and its library call.
std::string describe(const CallSite& site);

}  // namespace tactus::memtrace
