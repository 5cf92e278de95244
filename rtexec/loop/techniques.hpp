#pragma once

#include "rtexec/step/memory/coherence.hpp"
#include "rtexec/techniques/launch/launch_executor.hpp"

namespace tactus::rtexec {

/// In the order of Technique.
inline const std::vector<std::string_view> technique_names{
    "auto", "copy", "zero-copy", "resident", "split", "pinned", "graph", "scheduled", "ahead"};

/// Makes a loop's executors on one device. Its arguments must outlive it, and them.
class Techniques {
 public:
  /// Throws if the kernels do not compile, or do not fit their descriptions.
  Techniques(device::Device& device, const LoopDescription& loop);

  /// Those that the device's API has for one device, from the plainest.
  std::vector<Technique> candidates() const;
  /// Throws, saying why, if the loop cannot run so.
  std::unique_ptr<Executor> make(Technique technique);
  /// For the techniques that do not poll.
  LaunchStyle style_of(Technique technique);
  /// Zero-copy where shared memory works and the kernels would read little over a bus; otherwise
  /// pinned.
  Technique plain_choice();

  const Coherence& coherence();
  /// A new set, with no arguments. A binary's has variables of its own, as they are at the start.
  Kernels kernels();

 private:
  std::unique_ptr<Executor> make_executor(Technique technique);
  double polls_per_second();
  const std::string& sharing_obstacle();

  device::Device& device_;
  const LoopDescription& loop_;
  /// Null for work of the user's own.
  std::unique_ptr<device::Program> program_;
  /// Kept so that a callback meets no second capture after one has failed.
  std::string capture_obstacle_;
  std::optional<std::string> sharing_obstacle_;
  std::optional<Coherence> coherence_;
};

}  // namespace tactus::rtexec
