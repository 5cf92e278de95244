#pragma once

// Control loops on a device: describe, prepare, run. Use each loop from one thread at a time,
// except where a function says otherwise.

#include <string_view>

#include "tactus/comparison.hpp"
#include "tactus/error.hpp"
#include "tactus/ports.hpp"

namespace tactus {

namespace rtexec {
class Engine;
}

/// As a spec writes it: "auto", "zero-copy".
std::string_view name_of(Technique technique) noexcept;

/// A loop that has started. Tactus's code in `await_release` and `step` takes no memory and no
/// lock; a driver's may, except under the resident technique, which does not call it.
class RunningLoop {
 public:
  RunningLoop(RunningLoop&& other) noexcept = default;
  RunningLoop& operator=(RunningLoop&& other) = delete;
  /// Waits for a step that is still on the device, and gives the thread its old settings back.
  ~RunningLoop();

  /// Waits until the next step is due: the moment to read sensors into the inputs. Releases are
  /// whole periods after the first, so a late step does not move those that follow.
  void await_release() noexcept;

  /// Runs one step, after waiting for its release if that has not been done.
  StepResult step() noexcept;

  /// Runs a step that an event or the caller's own clock has released. The deadline counts from
  /// `arrival`, and so do the periods of later calls of `step`. An arrival that is still to come is
  /// waited for; if it is more than a second away the call fails, and the run goes on.
  StepResult step_at(std::chrono::steady_clock::time_point arrival) noexcept;

  /// Forgets the releases that a pause has missed: the next one is when it is asked for.
  void resynchronise() noexcept;

  /// A sentence for each part of `real_time` that the system has refused.
  const std::vector<std::string>& refusals() const noexcept;

  /// The same as PreparedLoop's.
  LoopStatistics statistics() const;

 private:
  friend class PreparedLoop;
  explicit RunningLoop(std::shared_ptr<rtexec::Engine> engine);

  std::shared_ptr<rtexec::Engine> engine_;
};

/// A loop that is compiled, allocated and warm.
class PreparedLoop : public Ports {
 public:
  /// For Tactus's own use; call `prepare`.
  explicit PreparedLoop(std::shared_ptr<rtexec::Engine> engine);

  Technique technique() const noexcept;
  /// Why that technique, in a phrase.
  const std::string& technique_reason() const noexcept;

  /// Starts with empty statistics, and the state that the last run left. One run at a time.
  RunningLoop start();

 private:
  std::shared_ptr<rtexec::Engine> engine_;
};

/// Reads a spec file. What only `tactus loop` uses, such as the plant, is left out.
LoopDescription load_loop(const std::string& path);

/// Opens the devices, compiles, allocates and warms up. Throws Error, naming the cause, also when
/// memory runs out or the device does not answer.
PreparedLoop prepare(const LoopDescription& description);

}  // namespace tactus
