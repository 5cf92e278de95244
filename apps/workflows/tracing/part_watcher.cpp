#include "apps/workflows/tracing/part_watcher.hpp"

#include "apps/workflows/process/background_thread.hpp"
#include "core/formats/trace_file.hpp"

namespace tactus::workflows {

PartWatcher::PartWatcher(Path folder, Visit visit)
    : folder_(std::move(folder)),
      visit_(std::move(visit)),
      worker_(start_background_thread([this] { watch_until_stopped(); })) {}

PartWatcher::~PartWatcher() {
  stop();
}

void PartWatcher::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  lock.unlock();
  stop_signal_.notify_one();
  if (worker_.joinable()) {
    worker_.join();
  }
}

void PartWatcher::watch_until_stopped() {
  constexpr auto period = std::chrono::milliseconds(10);
  std::unique_lock lock(mutex_);
  bool is_busy = false;
  while (!stop_signal_.wait_for(lock, is_busy ? 0 * period : period, [&] { return is_stopped_; })) {
    lock.unlock();
    is_busy = false;
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder_, gone), end; entry != end;
         entry.increment(gone)) {
      if (trace::is_part(entry->path())) {
        is_busy = visit_(entry->path()) || is_busy;
      }
    }
    lock.lock();
  }
}

}  // namespace tactus::workflows
