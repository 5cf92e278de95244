#pragma once

#include <array>

#include "rtexec/step/memory/coherence.hpp"
#include "rtexec/techniques/launch/launch_executor.hpp"

namespace tactus::rtexec {

/// In the order of Technique.
inline const std::vector<std::string_view> technique_names{
    "auto", "copy", "zero-copy", "resident", "split", "pinned", "graph", "scheduled"};

/// Those for one device, from the plainest.
inline constexpr std::array single_techniques{Technique::copy, Technique::pinned,
                                              Technique::zero_copy, Technique::graph,
                                              Technique::resident};

/// Makes a loop's executors on one device. Its arguments must outlive it, and them.
class Techniques {
 public:
  /// Throws if the kernels do not compile, or do not fit their descriptions.
  Techniques(device::Device& device, const LoopDescription& loop);

  /// Throws, saying why, if the loop cannot run so.
  std::unique_ptr<Executor> make(Technique technique);
  /// For all techniques but the resident one.
  LaunchStyle style_of(Technique technique);
  /// Zero-copy where shared memory works and the kernels would read little over a bus; otherwise
  /// pinned.
  Technique plain_choice();

  const Coherence& coherence();
  /// A new set, with no arguments.
  Kernels kernels();

 private:
  const std::string& sharing_obstacle();

  device::Device& device_;
  const LoopDescription& loop_;
  std::unique_ptr<device::Program> program_;
  std::optional<std::string> sharing_obstacle_;
  std::optional<Coherence> coherence_;
};

}  // namespace tactus::rtexec
