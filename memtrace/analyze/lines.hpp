#pragma once

// Two readers of debug information, with one contract.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tactus::memtrace {

/// What is not known is empty or 0.
struct SourceLine {
  std::string function;
  std::string file;
  unsigned line = 0;
};

/// The calls that meet at one address, innermost first: more than one where functions were inlined.
using InlineChain = std::vector<SourceLine>;

/// Each gives one chain for each address in the ELF file at `path`; empty where nothing is known.
std::vector<InlineChain> lines_by_addr2line(const std::string& path,
                                            std::span<const std::uint64_t> addresses);
#ifdef TACTUS_HAS_LIBDW
std::vector<InlineChain> lines_by_libdw(const std::string& path,
                                        std::span<const std::uint64_t> addresses);
#endif

}  // namespace tactus::memtrace
