#pragma once

#include <thread>

#include "rtexec/loop/api/samples_file.hpp"

namespace tactus::workflows {

/// Takes a loop's samples to a file. Its thread sleeps until half of the loop's room is full, so a
/// run that fits that half is not disturbed at all.
class SampleWriter {
 public:
  /// Make it before the loop starts, so that its thread gets none of the real-time settings.
  SampleWriter(const Path& path, Ports ports, const LoopDescription& loop);

  /// After the run. Measures the host's noise too, and only then replaces the file.
  void finish();

  /// Enough for a run of so many steps, within reason.
  static std::size_t capacity_for(std::uint64_t steps);

 private:
  void watch(const std::stop_token& stop);

  rtexec::SamplesFile file_;
  Ports ports_;
  std::size_t capacity_;
  std::uint64_t written_ = 0;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace tactus::workflows
