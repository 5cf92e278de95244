#pragma once

#include "core/base/clock.hpp"
#include "core/base/files.hpp"
#include "tactus/ports.hpp"

namespace tactus::rtexec {

/// A loop's samples on their way to the file that `tactus wcet` reads.
class SamplesFile {
 public:
  /// `deadline` is 0 if there is none.
  SamplesFile(const Path& path, Ports ports, Nanoseconds deadline);

  /// Writes the samples that are waiting, and gives their number.
  std::uint64_t drain();
  /// After the run. Measures the host's noise too, and only then replaces the file.
  void finish();

 private:
  AtomicFile file_;
  Ports ports_;
};

}  // namespace tactus::rtexec
