#pragma once

#include <condition_variable>
#include <thread>

#include "core/formats/trace_file.hpp"

namespace tactus::workflows {

/// Reads the resident memory of each traced process from outside. The process itself can read only
/// in its calls, and may spend long between them, or be killed.
class ResidentSampler {
 public:
  explicit ResidentSampler(Path parts_folder);
  ResidentSampler(const ResidentSampler&) = delete;
  ResidentSampler& operator=(const ResidentSampler&) = delete;
  ~ResidentSampler();

  trace::SamplesByPart finish();

 private:
  struct Watched {
    Descriptor part;
    /// Closed once the process has gone, or if it is not in our namespace of process ids.
    Descriptor status;
    std::uint64_t peak_bytes = 0;
    /// Whether its latest sample shows only that it was still running, and gives way to the next.
    bool is_steady = false;
  };

  void sample_until_stopped();
  void sample(const Path& part, Watched& process);
  void stop();

  Path folder_;
  std::map<Path, Watched> watched_;
  trace::SamplesByPart samples_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool is_stopped_ = false;
  std::thread worker_;
};

}  // namespace tactus::workflows
