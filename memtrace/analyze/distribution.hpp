#pragma once

#include <map>

#include "core/formats/trace_reader.hpp"

namespace tactus::memtrace {

struct Bucket {
  std::uint64_t allocations = 0;
  std::uint64_t bytes = 0;
};

/// By each bucket's upper end, which belongs to it.
using Histogram = std::map<std::uint64_t, Bucket>;

struct Distribution {
  /// In bytes, by powers of two.
  Histogram sizes;
  /// In nanoseconds, by powers of ten, of those that were released.
  Histogram lifetimes;
};

Distribution distribution_of(const trace::Trace& trace);

}  // namespace tactus::memtrace
