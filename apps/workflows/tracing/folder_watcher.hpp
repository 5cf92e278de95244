#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// Visits each file of a folder every 10 ms, on a thread of its own.
class FolderWatcher {
 public:
  /// Returns whether the next round should come at once.
  using Visit = std::function<bool(const Path&)>;

  FolderWatcher(Path folder, Visit visit);
  FolderWatcher(const FolderWatcher&) = delete;
  FolderWatcher& operator=(const FolderWatcher&) = delete;
  ~FolderWatcher();

  /// Waits for the current round to end.
  void stop();

 private:
  void watch_until_stopped();

  Path folder_;
  Visit visit_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool is_stopped_ = false;
  std::thread worker_;
};

}  // namespace tactus::workflows
