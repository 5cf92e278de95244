#include "apps/workflows/tracing/trace_keeper.hpp"

#include "core/base/format.hpp"
#include "memtrace/iterations/thinning.hpp"

namespace tactus::workflows {

TraceKeeper::TraceKeeper(Path parts_folder, trace::KeepLimits limits)
    : limits_(limits), watcher_(std::move(parts_folder), [this](const Path& part) {
        return !failed_parts_.contains(part) && thin(part);
      }) {}

std::string TraceKeeper::finish() {
  watcher_.stop();
  return failure_;
}

bool TraceKeeper::thin(const Path& part) {
  try {
    trace::FinishedSegments segments = trace::finished_segments(part);
    // Always as many, so that our memory does not depend on how far the program has run ahead.
    const auto end = static_cast<std::uint32_t>(segments.first + limits_.most_segments / 2);
    if (segments.end < end) {
      return false;
    }
    segments.end = end;
    trace::replace_segments(
        part, segments,
        memtrace::thin_records(trace::copy_part(part, segments), part, limits_.kept_bytes));
    return true;
  } catch (const std::exception& error) {
    // The process then runs out of segments, and counts the events that it loses.
    failed_parts_.insert(part);
    failure_ = fmt::format("--keep could not make room: {}", error.what());
    return false;
  }
}

}  // namespace tactus::workflows
