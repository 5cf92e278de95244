#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "core/formats/trace_file.hpp"
#include "core/formats/trace_segments.hpp"

namespace tactus::workflows {

/// While it lasts, it replaces each process's finished segments by what is to be kept of them. That
/// happens here, so that the traced program pays nothing for it.
class TraceKeeper {
 public:
  TraceKeeper(Path parts_folder, trace::KeepLimits limits);
  TraceKeeper(const TraceKeeper&) = delete;
  TraceKeeper& operator=(const TraceKeeper&) = delete;
  ~TraceKeeper();

  /// Stops it. Gives what has gone wrong, or nothing.
  std::string finish();

 private:
  void stop();
  void keep_until_stopped();
  /// Whether there was enough to do.
  bool thin(const Path& part);

  Path folder_;
  trace::KeepLimits limits_;
  std::set<Path> failed_parts_;
  std::string failure_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool is_stopped_ = false;
  std::thread worker_;
};

}  // namespace tactus::workflows
