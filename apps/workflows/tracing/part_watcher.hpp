#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// Visits each part of a trace that is being written every 10 ms, on a thread of its own. The
/// segments of --keep, which come and go without end, are left out.
class PartWatcher {
 public:
  /// Returns whether the next round should come at once.
  using Visit = std::function<bool(const Path&)>;

  PartWatcher(Path folder, Visit visit);
  PartWatcher(const PartWatcher&) = delete;
  PartWatcher& operator=(const PartWatcher&) = delete;
  ~PartWatcher();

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
