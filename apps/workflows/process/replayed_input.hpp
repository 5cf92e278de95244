#pragma once

#include <thread>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// Gives each run of a program the same standard input. A file is read again; a pipe is recorded
/// as the first run gets it, so one that never closes holds nothing up; a terminal gives nothing.
class ReplayedInput {
 public:
  explicit ReplayedInput(Path recording);
  ReplayedInput(const ReplayedInput&) = delete;
  ReplayedInput& operator=(const ReplayedInput&) = delete;
  ~ReplayedInput();

  /// The descriptor for the next run. It is good until the next call.
  int next();

 private:
  void start_recording();
  void stop_recording();

  Path recording_;
  /// Where standard input stood at the start, if it is a file.
  std::int64_t start_offset_;
  bool first_ = true;
  Descriptor current_;
  std::jthread pump_;
};

}  // namespace tactus::workflows
