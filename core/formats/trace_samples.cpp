#include "core/formats/trace_samples.hpp"

#include <algorithm>

namespace tactus::trace {

void merge_samples(std::span<const SampleRecord> samples, Process& process) {
  // A killed process leaves no exit time, and holds its memory, on a card too, after its last call.
  if (!samples.empty()) {
    process.end_time = std::max(process.end_time, samples.back().time);
  }
  std::vector<ReadingRecord> merged;
  const auto take_samples = [&](std::uint64_t until, bool are_wanted) {
    for (; !samples.empty() && samples.front().time < until; samples = samples.subspan(1)) {
      const SampleRecord& sample = samples.front();
      if (are_wanted) {
        merged.push_back({sample.time, sample.bytes, sample.peak_bytes});
      }
    }
  };
  bool is_resident = false;
  for (const ReadingRecord& reading : process.readings) {
    if (reading.counter == Counter::resident) {
      // A call is charged with the rise since the reading before it, so none may lie within it.
      take_samples(reading.time, is_resident && reading.cause == Cause::none);
      is_resident = true;
    }
    merged.push_back(reading);
  }
  take_samples(never, is_resident && process.is_cut_short());
  std::ranges::stable_sort(merged, {}, &ReadingRecord::time);

  std::uint64_t highest_bytes = 0;
  for (ReadingRecord& reading : merged) {
    if (reading.counter == Counter::resident) {
      const std::uint64_t mark = reading.peak_bytes;
      reading.peak_bytes = mark > highest_bytes ? mark : reading.bytes;
      highest_bytes = std::max(highest_bytes, mark);
    }
    process.end_time = std::max(process.end_time, reading.time);
  }
  process.readings = std::move(merged);
}

}  // namespace tactus::trace
