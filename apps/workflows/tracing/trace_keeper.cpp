#include "apps/workflows/tracing/trace_keeper.hpp"

#include <fmt/core.h>

#include "apps/workflows/process/background_thread.hpp"
#include "memtrace/iterations/thinning.hpp"

namespace tactus::workflows {

TraceKeeper::TraceKeeper(Path parts_folder, trace::KeepLimits limits)
    : folder_(std::move(parts_folder)),
      limits_(limits),
      worker_(start_background_thread([this] { keep_until_stopped(); })) {}

TraceKeeper::~TraceKeeper() {
  stop();
}

std::string TraceKeeper::finish() {
  stop();
  return failure_;
}

void TraceKeeper::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  lock.unlock();
  stop_signal_.notify_one();
  if (worker_.joinable()) {
    worker_.join();
  }
}

void TraceKeeper::keep_until_stopped() {
  constexpr auto period = std::chrono::milliseconds(10);
  std::unique_lock lock(mutex_);
  bool is_busy = false;
  while (!stop_signal_.wait_for(lock, is_busy ? 0 * period : period, [&] { return is_stopped_; })) {
    lock.unlock();
    is_busy = false;
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder_, gone), end; entry != end;
         entry.increment(gone)) {
      if (entry->path().extension() == ".part" && !failed_parts_.contains(entry->path())) {
        is_busy = thin(entry->path()) || is_busy;
      }
    }
    lock.lock();
  }
}

bool TraceKeeper::thin(const Path& part) {
  try {
    const trace::FinishedSegments segments = trace::finished_segments(part);
    if (segments.end < segments.first + limits_.most_segments / 2) {
      return false;
    }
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
