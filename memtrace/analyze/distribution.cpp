#include "memtrace/analyze/distribution.hpp"

#include <limits>

namespace tactus::memtrace {
namespace {

void add(Histogram& histogram, std::uint64_t value, std::uint64_t first_end, std::uint64_t ratio,
         std::uint64_t bytes) {
  std::uint64_t end = first_end;
  while (end < value && end <= std::numeric_limits<std::uint64_t>::max() / ratio) {
    end *= ratio;
  }
  Bucket& bucket = histogram[end];
  ++bucket.allocations;
  bucket.bytes += bytes;
}

}  // namespace

Distribution distribution_of(const trace::Trace& trace) {
  Distribution distribution;
  for (const trace::Process& process : trace.processes) {
    for (const trace::Allocation& allocation : process.allocations) {
      const std::uint64_t bytes = allocation.made.size_bytes;
      add(distribution.sizes, bytes, 1, 2, bytes);
      if (allocation.released != trace::never) {
        add(distribution.lifetimes, allocation.released - allocation.made.time, 1000, 10, bytes);
      }
    }
  }
  return distribution;
}

}  // namespace tactus::memtrace
